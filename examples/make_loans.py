"""Prints loans.csv: made-up loans, with unscaled columns, text and a few missing incomes.

It uses only random() and exact arithmetic, so every Python prints the same table.
"""

import random

PURPOSES = {"car": 0.0, "education": -0.4, "home": -0.7, "travel": 0.9}


def main() -> None:
    uniform = random.Random(1).random

    def bell() -> float:
        """Close to normal, with a standard deviation of 1."""
        return (uniform() + uniform() + uniform() - 1.5) * 2

    print("income,amount,rate,years_employed,purpose,outcome")
    for _ in range(3000):
        income = round(58_000 + 16_000 * bell(), -2)
        amount = round(2_000 + 38_000 * uniform() * uniform(), -2)
        rate = round(0.08 + 0.02 * bell(), 4)
        years = int(25 * uniform() * uniform())
        purpose = list(PURPOSES)[int(len(PURPOSES) * uniform())]
        risk = amount / 12_000 - income / 25_000 + 25 * rate - years / 10 + PURPOSES[purpose]
        risk += bell()
        outcome = "repaid" if risk < 0.5 else "late" if risk < 1.7 else "default"
        known_income = f"{income:.0f}" if uniform() > 0.01 else ""
        print(f"{known_income},{amount:.0f},{rate},{years},{purpose},{outcome}")


if __name__ == "__main__":
    main()
