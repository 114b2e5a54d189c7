"""Sentences on how far an audit can be trusted."""

from collections.abc import Sequence

import numpy as np

from labelsift.auditing.judgement import Judgement
from labelsift.signals.given import are_coarse, are_votes

_SIGNAL = {
    "none": "The inputs say nothing about the labels: no model did better than chance. So no label "
    "can be called wrong, and the noise rate is unknown.",
    "weak": "The inputs predict the labels only weakly, so wrong labels and overlapping classes "
    "look alike. Reviewing a few dozen rows settles which it is.",
}
_HEAVY_NOISE = 0.3
_LEAST_CLASS = 10


def cautions(judgement: Judgement, codes: np.ndarray, classes: Sequence[str]) -> list[str]:
    notes = [_SIGNAL[judgement.signal]] if judgement.signal in _SIGNAL else []
    if judgement.signal == "none":
        return notes
    if judgement.overruled:
        low, high = judgement.overruled
        notes.append(
            f"The data suggest a noise rate of {low:.1%} to {high:.1%}, but the verdicts follow "
            "yours. Unless you are sure of it, audit without it."
        )
    if swamped := _swamped_classes(judgement, codes):
        names = ", ".join(f"'{classes[code]}'" for code in swamped[:3]) + ", ..." * (
            len(swamped) > 3
        )
        notes.append(
            f"Rows that look like {names} more often carry one other label. Where a wrong label "
            "outnumbers the right one, the data cannot prove much."
        )
    elif judgement.noise_rate_interval[1] > _HEAVY_NOISE:
        notes.append(
            "The noise may be heavy or systematic. If a wrong label outnumbers the right one in "
            "some class, the data cannot prove much, and more is wrong than is shown."
        )
    return notes


def about_probabilities(
    probs: np.ndarray, codes: np.ndarray, alone: bool, memorised: bool
) -> list[str]:
    if are_votes(probs):
        return [
            "The probabilities are all 0 or 1, so they cannot tell the model's mistakes from wrong "
            "labels. Give its real probabilities, or the data."
        ]
    if alone and are_coarse(probs, codes):
        return [
            "The probabilities are often exactly 1 against the label, as a single tree's or a few "
            "neighbours' are, so they prove nothing. Give finer ones, or the data."
        ]
    agree = (probs.argmax(axis=1) == codes)[codes >= 0]
    if agree.mean() >= 0.998 and len(agree) >= 100:
        sign = "agree with nearly every label"
    elif memorised:
        sign = "back labels that the data speak firmly against"
    else:
        return []
    return [
        f"The probabilities {sign}. If the model was trained on these rows, it has learnt the "
        "wrong ones too: give cross-validated probabilities."
    ]


def _swamped_classes(judgement: Judgement, codes: np.ndarray) -> list[int]:
    sizes = np.bincount(codes[codes >= 0], minlength=len(judgement.margins))
    return np.flatnonzero((judgement.margins < 0) & (sizes >= _LEAST_CLASS)).tolist()
