"""One plain sentence for each row."""

from collections.abc import Sequence
from enum import IntEnum, auto

import numpy as np

from labelsift.auditing.judgement import VOTERS, Judgement


class _Why(IntEnum):
    FITS = auto()
    OVERLAP = auto()
    RARE = auto()
    STRANDED = auto()
    MODELS = auto()
    CONFUSED = auto()
    NEIGHBOURS = auto()
    CONFLICT = auto()
    MISSPELT = auto()
    NO_SIGNAL = auto()
    UNLABELLED = auto()
    BLANK = auto()


_SENTENCES = {
    _Why.FITS: "The label fits the row.",
    _Why.OVERLAP: "It looks more like '{other}', but right labels here often do too.",
    _Why.RARE: "Too few rows are labelled '{label}' to tell.",
    _Why.STRANDED: "No other group has the label '{label}', so it cannot be checked.",
    _Why.MODELS: "Models that did not see this label choose '{other}'.",
    _Why.CONFUSED: "It could be '{other}', which is often mislabelled as '{label}'.",
    _Why.NEIGHBOURS: "{count} of the {voters} most similar rows are labelled '{other}'.",
    _Why.CONFLICT: "An identical row has a different label, so they conflict.",
    _Why.MISSPELT: "'{label}' looks like a misspelling of '{other}'.",
    _Why.NO_SIGNAL: "The inputs do not predict the labels, so this one cannot be judged.",
    _Why.UNLABELLED: "It has no label; '{other}' is the likeliest.",
    _Why.BLANK: "{blank}",
}


def explain(
    judgement: Judgement,
    verdict: np.ndarray,
    codes: np.ndarray,
    classes: Sequence[str],
    *,
    misspelt: np.ndarray,
    rare: np.ndarray,
    stranded: np.ndarray,
    blank_reason: str,
) -> np.ndarray:
    """Later reasons in this function take precedence over earlier ones."""
    other, voters = judgement.alternative, judgement.voters
    flagged, disputed = (verdict == "wrong") | (verdict == "check"), judgement.doubt > 0
    votes = judgement.votes * flagged

    why = np.full(len(codes), _Why.FITS)
    why[disputed] = _Why.OVERLAP
    why[disputed & rare] = _Why.RARE
    why[stranded] = _Why.STRANDED
    why[flagged] = np.where(disputed[flagged], _Why.MODELS, _Why.CONFUSED)
    why[votes > voters / 2] = _Why.NEIGHBOURS
    why[misspelt] = _Why.MISSPELT
    if judgement.signal == "none":
        why[~misspelt] = _Why.NO_SIGNAL
    why[judgement.conflict & ~misspelt & (flagged | judgement.collapsed)] = _Why.CONFLICT
    why[codes < 0] = _Why.UNLABELLED
    why[judgement.blank] = _Why.BLANK

    # Rows share few sentences, so each is put together once.
    shape = max(_Why) + 1, len(classes), len(classes), VOTERS + 1
    cases = np.ravel_multi_index((why, codes.clip(0), other, votes), shape)
    distinct, case = np.unique(np.where(why == _Why.FITS, cases[why.argmin()], cases), False, True)
    sentences = [
        _SENTENCES[kind].format(
            label=classes[label],
            other=classes[rival],
            count=count,
            voters=voters,
            blank=blank_reason,
        )
        for kind, label, rival, count in zip(*np.unravel_index(distinct, shape), strict=True)
    ]
    return np.array(sentences, object)[case]
