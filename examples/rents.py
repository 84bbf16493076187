"""From a CSV file to predictions and an explanation, with no encoder and no scaler.

python examples/rents.py [FILE]
"""

import sys
from pathlib import Path

import pandas as pd

import ufo_fast as uf


def main(path):
    flats = pd.read_csv(path)
    model = uf.Regressor(categorical=["postcode"])
    predictions = model.run(flats, "rent")
    errors = (predictions - flats["rent"])[len(flats) // 2 :]
    print(f"Typical error on the later half, each row predicted first: {errors.abs().mean():.0f}")

    flat = {"area": 82.5, "rooms": 3, "postcode": 10405, "heating": "district", "floor": None}
    print(f"\nA rent of {model.predict(flat):.0f} for {flat}:")
    for column, part in model.explain(flat).items():
        print(f"  {column or 'a typical flat':15}{part:6.0f}")

    print("\n", pd.DataFrame(model.summary()).round(1).to_string(index=False))


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else Path(__file__).with_name("rents.csv"))
