"""The answer to "did cleaning help?", as data and in words."""

import textwrap
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

from labelsift.train.cleaning import AS_IS, DROP, RELABEL, REWEIGHT, STUDENT
from labelsift.train.intervals import Estimate

Outcome = Literal["helped", "unclear", "not needed", "hurt", "untested"]
_WAYS = {
    REWEIGHT: "Moving weight from suspect labels to likelier ones",
    DROP: "Dropping the flagged rows",
    RELABEL: "Relabelling the flagged rows",
    STUDENT: "Training a student on the best candidate's labels",
}


@dataclass(frozen=True)
class Candidate:
    name: str
    accuracy: Estimate
    """Against the untouched noisy validation labels."""
    gain: Estimate
    """Its accuracy minus that of training as is, on the same rows."""
    changed: int
    """Training rows that it dropped, relabelled or gave less than half their weight."""


@dataclass(frozen=True, repr=False)
class Report:
    """Print it for the plain words. Intervals are 90% ones."""

    chosen: str
    outcome: Outcome
    """helped: the chosen cleaning beat training as is by more than chance. hurt: every cleaning
    lost by more than chance. not needed: the audit found next to nothing to clean. untested: too
    few rows to hold any out, or no signal in them. unclear: anything else."""
    answer: str
    candidates: tuple[Candidate, ...] = ()
    validation_rows: int = 0
    noise_rate: Estimate | None = None
    clean_accuracy: Estimate | None = None
    """Of the chosen candidate, before it was trained again on all rows."""
    warnings: tuple[str, ...] = ()
    """Where the noise seems to break the assumptions behind the choice and `clean_accuracy`."""
    notes: tuple[str, ...] = ()
    """What was done to the data."""
    random_noise: Estimate | None = None
    """The part of `noise_rate` that can be random, which is what `clean_accuracy` corrects for."""

    @property
    def helped(self) -> bool:
        return self.outcome == "helped"

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        def estimate(values: dict[str, float] | None) -> Any:
            return Estimate(**values) if values else None

        return cls(
            chosen=stored["chosen"],
            outcome=stored["outcome"],
            answer=stored["answer"],
            candidates=tuple(
                Candidate(c["name"], estimate(c["accuracy"]), estimate(c["gain"]), c["changed"])
                for c in stored["candidates"]
            ),
            validation_rows=stored["validation_rows"],
            noise_rate=estimate(stored["noise_rate"]),
            clean_accuracy=estimate(stored["clean_accuracy"]),
            warnings=tuple(stored["warnings"]),
            notes=tuple(stored["notes"]),
            random_noise=estimate(stored.get("random_noise")),
        )

    def __repr__(self) -> str:
        parts = [_wrap(f"Did cleaning help? {self.answer}")]
        if self.candidates:
            parts.append(self._table())
        if self.clean_accuracy and self.noise_rate:
            parts.append(_wrap(self._on_true_labels(self.clean_accuracy, self.noise_rate)))
        remarks = [f"Warning: {warning}" for warning in self.warnings] + list(self.notes)
        if remarks:
            parts.append("\n".join(map(_wrap, remarks)))
        return "\n\n".join(parts)

    def _on_true_labels(self, clean: Estimate, rate: Estimate) -> str:
        # An estimate that was cut off at 100% is no best guess.
        guess = f"about {clean.percent()}" if clean.value < 1 else f"at least {clean.low:.1%}"
        random = self.random_noise or rate
        source = "That is the audit's estimate."
        if random != rate:
            source = (
                f"The audit estimates {rate.percent()}, but the model's surest predictions "
                "bound how much of that can be random."
            )
        return (
            f"Accuracy on true labels: {guess}. This assumes that {random.percent()} of the "
            f"labels went wrong at random, whatever the row holds. {source}"
        )

    def _table(self) -> str:
        lines = [
            f"Accuracy on {self.validation_rows:,} held-out noisy labels, with 90% intervals:",
            f"  {'candidate':10}{'rows changed':>12}  {'accuracy':24}points over as is",
        ]
        for place, candidate in enumerate(self.candidates):
            mark = "*" if candidate.name == self.chosen else " "
            gain = candidate.gain.points() if place else ""
            cells = f"{candidate.changed:12,}  {candidate.accuracy.percent():24}{gain}"
            lines.append(f"{mark} {candidate.name:10}{cells}".rstrip())
        return "\n".join(lines)


def answer(outcome: Outcome, chosen: Candidate | None = None, tried: bool = True) -> str:
    as_is = "The model was trained on the labels as they are."
    if chosen is None:
        return f"Unknown: there are too few rows to hold any out. {as_is}"
    if outcome == "unclear" and not tried:
        return f"Unknown: some labels may be wrong, but too few surely enough to clean. {as_is}"
    if chosen.name == AS_IS:
        reason = {
            "untested": "Unknown: the audit had nothing to go by.",
            "not needed": "It was not needed: the audit found next to nothing to clean.",
            "hurt": "No: every way of cleaning did worse, by more than chance.",
        }.get(outcome, "Not by more than chance.")
        return f"{reason} {as_is}"
    way = f"{_WAYS[chosen.name]} changed held-out accuracy by {chosen.gain.points()} points"
    if outcome == "helped":
        return f"Yes. {way}, which is more than chance. The model was trained that way on all rows."
    return (
        f"Not provably. {way}, which could be chance. The model was trained that way all the "
        "same, because the audit expects many wrong labels."
    )


def _wrap(text: str) -> str:
    return textwrap.fill(text, 88)
