"""Guess how long cells will take, from a few steps of their networks on this machine."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import torch

from labelsift.deep.training import fit
from labelsift.reproduce import recipes
from labelsift.reproduce.cells import Cell, Scale

_SIZES = {"stl10": (5_000, 96), "clothing1m": (1_000_000, 224)}
# A method's work, in runs of cross entropy with the same number of epochs.
_WORK = {
    **{"dmi": 1.5, "coteaching": 2.2, "sigua": 1.3, "jnpl": 1.8, "moit": 2.6, "moit+": 2.9},
    **{"dividemix": 7, "elr+": 2.8, "unicon": 9, "sop+": 2.1, "pes": 1.4, "pes-semi": 3.2},
    **{"cores-star": 2, "promix": 7.5, "mede": 2.8},
}


def estimated_seconds(cells: Iterable[Cell], scale: Scale) -> float:
    total = 0.0
    for cell in cells:
        choices = recipes.choices(cell, scale)
        rows, side = _SIZES.get(cell.data, (50_000, 32))
        images = min(rows, scale.rows[0] or rows) * choices["epochs"] * (1 + cell.nts)
        network = choices["network"].removeprefix("microsoft/").replace("resnet-", "resnet")
        total += images * _WORK.get(cell.method, 1) * _seconds_an_image(network, scale.side or side)
    return total


def in_words(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return "a minute or two"


@cache
def _seconds_an_image(network: str, side: int) -> float:
    cheap = torch.cuda.is_available() or network == "small-cnn"
    rows = 1_024 if cheap else 12
    images = np.random.default_rng(0).integers(256, size=(rows, side, side, 3), dtype=np.uint8)
    fitted = fit(images, np.arange(rows) % 2, network=network, epochs=2, validation=0, rate=1e-4)
    return fitted.log[-1].seconds / rows
