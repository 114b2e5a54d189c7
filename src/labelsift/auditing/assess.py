"""Audit a data set: its features, the engine's judgement, and the words for it."""

import re
from dataclasses import replace
from difflib import SequenceMatcher

import numpy as np

from labelsift.auditing.assessment import Assessment
from labelsift.auditing.cautions import cautions
from labelsift.auditing.engine import TINY_CLASS, Judgement, judge
from labelsift.auditing.reasons import explain
from labelsift.common.errors import InputError
from labelsift.common.progress import Progress, silent
from labelsift.common.views import Views
from labelsift.data import row_keys
from labelsift.data.dataset import Column, Dataset, Labels
from labelsift.denoiser import Denoiser
from labelsift.features import Featurizer

_SHOWN_NEIGHBOURS = 5
_P_MISSPELT = 0.99


def assess(
    dataset: Dataset,
    featurizer: Featurizer,
    *,
    probs: np.ndarray | None = None,
    denoiser: Denoiser | None = None,
    noise_rate: float | None = None,
    progress: Progress = silent,
) -> Assessment:
    """`probs` has a column for each of the data set's classes, in their order."""
    if noise_rate is not None and not 0 <= noise_rate < 1:
        raise InputError(f"The noise rate is a share from 0 to 1, such as 0.15, not {noise_rate}.")
    labels, columns = dataset.labels, dataset.columns
    codes, classes = labels.codes, labels.classes
    if not columns and probs is None and dataset.ignored:
        raise InputError(
            f"No column is left to judge the labels by: {', '.join(list(dataset.ignored)[:8])} "
            "were left out. Bring one back with --keep, or read it as text with --text."
        )
    if columns or probs is None:
        views = replace(featurizer.fit_transform(columns, progress), probs=probs)
    else:
        views, columns = Views(probs=probs), [Column("probs", "vector", probs)]
    judgement = judge(
        views, codes, len(classes), denoiser=denoiser, noise_rate=noise_rate, progress=progress
    )

    misspelt = _misspelt(labels, judgement)
    p_wrong = np.where(misspelt, np.maximum(judgement.p_wrong, _P_MISSPELT), judgement.p_wrong)
    judgement = replace(judgement, p_wrong=p_wrong)
    verdict, rate = judgement.verdict, judgement.noise_rate
    blank = np.zeros(len(codes), bool) if views.blank is None else views.blank
    relabel = (verdict != "ok") & ~(blank & (codes >= 0))
    verdict[blank & (codes >= 0)] = "check"
    has_images = any(column.kind == "image" for column in columns)
    reason = explain(
        judgement,
        verdict,
        codes,
        classes,
        misspelt=misspelt,
        rare=np.bincount(codes + 1)[codes + 1] <= TINY_CLASS,
        blank=blank,
        blank_reason="The image is missing or cannot be read."
        if has_images
        else "The row is empty.",
    )
    low, high = judgement.noise_rate_interval
    return Assessment(
        labels,
        p_wrong,
        np.where(relabel, judgement.alternative, codes),
        judgement.alternative,
        judgement.doubt,
        verdict,
        reason,
        *_surroundings(judgement),
        keys=row_keys(columns, len(codes)),
        noise_rate=rate,
        noise_rate_interval=(min(low, rate), max(high, rate)),
        signal=judgement.signal,
        notes=[*cautions(judgement, codes, classes), *dataset.notes],
        ignored_columns=dataset.ignored,
        source=dataset.source,
    )


def _misspelt(labels: Labels, judgement: Judgement) -> np.ndarray:
    """Rows of a tiny class whose name is nearly that of the far larger class that they resemble."""
    codes, rivals = labels.codes, judgement.alternative
    sizes = np.bincount(codes[codes >= 0], minlength=len(labels.classes))
    small = (codes >= 0) & (sizes[codes] <= TINY_CLASS) & (sizes[rivals] >= 8 * sizes[codes])
    misspelt = np.zeros(len(codes), bool)
    for row in np.flatnonzero(small & (judgement.doubt > 0)):
        name, rival = (labels.classes[code].casefold() for code in (codes[row], rivals[row]))
        # "type 1" and "type 2" differ on purpose, and so do "married" and "unmarried".
        deliberate = re.findall(r"\d+|\b\w\b", name) != re.findall(r"\d+|\b\w\b", rival)
        deliberate |= abs(len(name) - len(rival)) > 1
        misspelt[row] = not deliberate and SequenceMatcher(None, name, rival).ratio() >= 0.8
    return misspelt


def _surroundings(judgement: Judgement) -> tuple[np.ndarray, np.ndarray]:
    """Each input row's neighbours and its place on a map."""
    evidence = judgement.evidence
    kept, stand_in = evidence.copies.kept, evidence.copies.stand_in
    neighbours = np.full((len(stand_in), _SHOWN_NEIGHBOURS), -1, np.int32)
    if evidence.neighbours is not None:
        nearest = kept[evidence.neighbours.rows[stand_in, :_SHOWN_NEIGHBOURS]]
        neighbours[:, : nearest.shape[1]] = nearest
    return neighbours, evidence.sketch[stand_in].astype(np.float16)
