"""A pricing model from a data frame: claims per year, by age, region and the car's power."""

import numpy as np
import pandas as pd

import samebits as sb

random = np.random.default_rng(0)
policies = pd.DataFrame(
    {
        "age": random.integers(18, 80, 20_000),
        "power": random.integers(40, 250, 20_000),
        "region": random.choice(["city", "country", "town"], 20_000),
        "years": random.uniform(0.1, 1, 20_000),
    }
)
true_rate = np.exp(
    -1 - 0.02 * policies.age + 0.005 * policies.power + 0.4 * (policies.region == "city")
)
policies["claims"] = random.poisson(true_rate * policies.years)

model = sb.fit(
    policies,
    target="claims",
    exposure="years",
    objective="count:poisson",
    l2=0,
    base={"region": "country"},
)
print(model)

quote = pd.DataFrame({"age": [30], "power": [120], "region": ["city"], "years": [1.0]})
print(f"\nexpected claims a year: {model.predict(quote)[0]:.3f}")
