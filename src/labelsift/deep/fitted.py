"""The outcome of training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from labelsift.deep.ensemble import Ensemble
from labelsift.deep.log import Epoch
from labelsift.deep.report import NetworkReport
from labelsift.deep.settings import Settings


@dataclass(frozen=True, repr=False, eq=False)
class Fitted:
    networks: Mapping[str, Ensemble]
    """"Last"; "NT", the best on the held-out labels; and under NTS "NS", the best student."""
    report: NetworkReport
    log: Sequence[Epoch]
    settings: Settings
    """With every gap filled."""
    held_out: np.ndarray
    """A mask of the rows that only validated."""

    @property
    def chosen(self) -> Ensemble:
        return self.networks[self.report.chosen]

    def predict_proba(self, inputs: Any) -> np.ndarray:
        return self.chosen.predict_proba(inputs)

    def predict(self, inputs: Any) -> np.ndarray:
        return self.chosen.predict(inputs)

    def __repr__(self) -> str:
        return repr(self.report)
