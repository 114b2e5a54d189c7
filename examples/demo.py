"""Flip a tenth of the labels of scikit-learn's handwritten digits, and audit them."""

import subprocess
import sys
from pathlib import Path

from sklearn.datasets import load_digits

import labelsift

folder = Path(__file__).parents[1] / "build" / "demo"
folder.mkdir(parents=True, exist_ok=True)

table = load_digits(as_frame=True).frame.rename(columns={"target": "digit"})
noisy = labelsift.noise.corrupt(table["digit"], labelsift.noise.symmetric(10, 0.1), seed=0)
table.assign(digit=noisy.labels).to_csv(folder / "digits.csv", index=False)

arguments = ["audit", "digits.csv", "--label", "digit"]
print(f"$ cd {folder}\n$ labelsift {' '.join(arguments)}", flush=True)
subprocess.run([sys.executable, "-m", "labelsift", *arguments], cwd=folder, check=True)

result = labelsift.load(folder / "digits.audit")
flagged = result.wrong | result.check
print(
    f"\nIt found {(flagged & noisy.wrong).sum()} of the {noisy.wrong.sum()} flipped labels. "
    f"Of the {result.wrong.sum()} that it calls wrong, {(result.wrong & noisy.wrong).sum()} "
    "were flipped."
)
