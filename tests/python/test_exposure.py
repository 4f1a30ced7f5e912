"""Exposures, beside statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import samebits as sb

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def claims():
    rng = np.random.default_rng(2)
    x, years = rng.normal(size=80), rng.uniform(0.5, 4, 80)
    return pd.DataFrame({"x": x, "years": years, "y": rng.poisson(years * np.exp(0.5 * x))})


def poisson(frame):
    """The intercept and the slope."""
    family = sm.families.Poisson()
    peer = sm.GLM(frame.y, sm.add_constant(frame.x), family=family, exposure=frame.years)
    return peer.fit(tol=1e-12).params.to_numpy()


def fit(frame, **options):
    return sb.fit(frame, target="y", exposure="years", l2=0, **options)


def test_counts_with_an_exposure_are_poisson(claims):
    model = fit(claims)
    assert np.append(model.intercept, model.coef) == pytest.approx(poisson(claims))


def test_an_exposure_without_a_log_link_is_told_of(claims):
    for labels, objective in [
        (claims.y, "reg:squarederror"),
        (claims.y / 3, None),
        (claims.y > 1, None),
    ]:
        with pytest.warns(UserWarning, match="not in proportion to the exposure"):
            fit(claims.assign(y=labels), objective=objective)


def test_rows_without_exposure_and_events_are_dropped(claims):
    claims.loc[:2, ["years", "y"]] = 0
    with pytest.warns(UserWarning, match="dropped 3 rows with no exposure and no events"):
        model = fit(claims, validate=claims)
    assert np.append(model.intercept, model.coef) == pytest.approx(poisson(claims[3:]))
    assert model.summary["validation"]["rows"] == 77
    assert model.predict(claims)[:3].tolist() == [0, 0, 0]
    claims.loc[1, "y"] = 2
    with pytest.raises(sb.Error, match='row 2, column "years": the exposure is 0'):
        fit(claims)


def test_one_number_is_the_exposure_of_every_row(claims):
    model, (intercept, slope) = fit(claims), poisson(claims)
    claims[["x"]].to_csv("new.csv", index=False)
    for X in (claims, claims[["x"]], claims[["x"]].to_numpy(), "new.csv"):
        rates = model.predict(X, exposure=2)
        assert rates == pytest.approx(2 * np.exp(intercept + slope * claims.x.to_numpy()))
    assert np.array_equal(model.predict({"x": claims.x, "years": 2}), rates)
    with pytest.raises(sb.Error, match="the exposure is -1"):
        model.predict(claims, exposure=-1)
