"""The result of an audit, as users hold it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from labelsift.auditing import Assessment, save_assessment, summarise
from labelsift.auditing.folder import REPORT, writing_audit
from labelsift.auditing.summary import findings
from labelsift.data import Dataset
from labelsift.review.inputs import find_inputs, keep_inputs
from labelsift.review.report import write_report


@dataclass(frozen=True, repr=False, eq=False)
class Audit:
    """Arrays and tables have one entry for each input row, in input order."""

    assessment: Assessment
    dataset: Dataset | None = None
    folder: Path | None = None

    @cached_property
    def findings(self) -> Any:
        """`row`, `label`, `suggested`, `p_wrong`, `verdict` and `reason`.

        A polars or pyarrow table if that is what went in, and otherwise a pandas one.
        """
        import narwhals.stable.v2 as nw

        columns = {
            name: values.tolist() if values.dtype == object else values
            for name, values in findings(self.assessment).items()
        }
        backend: Any = self.dataset.backend if self.dataset else "pandas"
        table = nw.from_dict(columns, backend=backend).to_native()
        if self.dataset and backend == "pandas" and self.dataset.index is not None:
            table.index = self.dataset.index
        return table

    @property
    def p_wrong(self) -> np.ndarray:
        """The probability that each label is wrong; NaN where there is no label."""
        return self.assessment.p_wrong

    @property
    def wrong(self) -> np.ndarray:
        """A mask of the labels that the data prove wrong."""
        return self.assessment.verdict == "wrong"

    @property
    def check(self) -> np.ndarray:
        """A mask of the labels that a person should look at."""
        return self.assessment.verdict == "check"

    @property
    def noise_rate(self) -> float:
        return self.assessment.noise_rate

    @property
    def noise_rate_interval(self) -> tuple[float, float]:
        """A 90% interval."""
        return self.assessment.noise_rate_interval

    @property
    def signal(self) -> str:
        """How well the inputs predict the labels: "strong", "weak" or "none"."""
        return self.assessment.signal

    @property
    def ignored_columns(self) -> dict[str, str]:
        """Each column that was left out, with the reason."""
        return self.assessment.ignored_columns

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        return summarise(self.assessment)

    def save(self, folder: Path | str) -> Path:
        """Write the findings, the summary and the report. Review decisions there are kept."""
        dataset = self.dataset or find_inputs(self.assessment, self.folder)[0]
        source = self.assessment.source
        with writing_audit(Path(folder), source and Path(source.path)) as draft:
            save_assessment(self.assessment, draft)
            write_report(self.assessment, dataset, draft / REPORT)
        keep_inputs(dataset, Path(folder))
        return Path(folder)

    def __repr__(self) -> str:
        low, high = self.noise_rate_interval
        return (
            f"<Audit of {len(self.p_wrong):,} rows: {self.wrong.sum():,} wrong, "
            f"{self.check.sum():,} to check, noise rate {self.noise_rate:.1%} "
            f"({low:.1%} to {high:.1%}), signal {self.signal}>"
        )
