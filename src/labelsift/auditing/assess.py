"""Audit a data set: its features, the engine's judgement, and the words for it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

import numpy as np

from labelsift.auditing.assessment import MANY_UNJUDGED, Assessment, facts_of
from labelsift.auditing.cautions import about_probabilities, cautions
from labelsift.auditing.engine import in_parts, judge_part
from labelsift.auditing.groups import TINY_CLASS, group_notes, in_stranded_class, in_tiny_class
from labelsift.auditing.judgement import Judgement
from labelsift.auditing.reasons import explain
from labelsift.common.errors import InputError
from labelsift.common.progress import Progress, silent
from labelsift.common.views import Views
from labelsift.data import row_keys
from labelsift.data.dataset import Column, Dataset, Labels
from labelsift.denoiser import Denoiser
from labelsift.features import Featurizer
from labelsift.signals.copies import find_copies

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
    check_request(dataset, noise_rate, has_probs=probs is not None)
    columns, codes, groups = dataset.columns, dataset.labels.codes, dataset.groups
    keys = row_keys(columns or [Column("probs", "vector", probs)], len(codes))
    featurizer.prepare(columns)

    def judge_rows(rows: np.ndarray | slice, progress: Progress) -> Judgement:
        known = Views(probs=probs, groups=groups).take(rows)
        views = featurizer.fit_part(take_rows(columns, rows), progress) if columns else known
        views = replace(views, probs=known.probs, groups=known.groups)
        judgement = judge_part(views, codes[rows], len(dataset.labels.classes), denoiser, progress)
        return replace(judgement, beliefs=None)

    # Equal probabilities from a user's model do not make equal rows.
    inputs = keys if columns else np.arange(len(codes))
    judgement = in_parts(judge_rows, inputs, codes, groups, progress)
    if probs is not None:
        notes = about_probabilities(probs, codes, not columns, judgement.memorised)
        dataset = replace(dataset, notes=[*notes, *dataset.notes])
    return put_into_words(judgement.with_users_rate(noise_rate), dataset, keys)


def check_request(
    dataset: Dataset, noise_rate: float | None = None, has_probs: bool = False
) -> None:
    if noise_rate is not None and not 0 <= noise_rate < 1:
        raise InputError(f"The noise rate is a share from 0 to 1, such as 0.15, not {noise_rate}.")
    if dataset.columns or has_probs:
        return
    if dataset.ignored:
        reasons = (f"{name!r}, as {why}" for name, why in list(dataset.ignored.items())[:5])
        raise InputError(
            f"No column is left to judge the labels by. Left out: {'; '.join(reasons)}. "
            "Where that is a mistake, use --keep, or --text for words, codes and addresses."
        )
    raise InputError("There is no column to judge the labels by, apart from the label.")


def take_rows(columns: Sequence[Column], rows: np.ndarray | slice) -> list[Column]:
    return [replace(column, values=column.values[rows]) for column in columns]


def put_into_words(judgement: Judgement, dataset: Dataset, keys: np.ndarray) -> Assessment:
    """Of the data set's columns, only the kinds are read."""
    labels, groups = dataset.labels, dataset.groups
    codes, classes = labels.codes, labels.classes
    meant = _meant_classes(labels, judgement)
    misspelt = meant >= 0
    p_wrong = np.where(misspelt, np.maximum(judgement.p_wrong, _P_MISSPELT), judgement.p_wrong)
    alternative = np.where(misspelt, meant, judgement.alternative)
    # Rows that differ only in a rare category look alike to the models, but not to a reader.
    conflict = judgement.conflict.copy()
    if conflict.any():
        conflict[conflict] = find_copies(keys[conflict], codes[conflict]).conflict
    judgement = replace(judgement, p_wrong=p_wrong, alternative=alternative, conflict=conflict)
    verdict, rate = judgement.verdict, judgement.noise_rate
    unseen = judgement.blank & (codes >= 0)
    relabel = (verdict != "ok") & ~unseen
    verdict[unseen] = "check"
    has_images = any(column.kind == "image" for column in dataset.columns)
    reason = explain(
        judgement,
        verdict,
        codes,
        classes,
        misspelt=misspelt,
        rare=in_tiny_class(codes, groups),
        stranded=in_stranded_class(codes, groups),
        blank_reason="The image is missing or cannot be read."
        if has_images
        else "The row is empty.",
    )
    low, high = judgement.noise_rate_interval
    notes = cautions(judgement, codes, classes) + group_notes(codes, groups, classes)
    if share := float(unseen.sum() / np.sum(codes >= 0)):
        what = "a missing or unreadable image" if has_images else "nothing in them"
        notes.append(f"Rows with {what} were not judged: {unseen.sum():,}.")
    if len(partly := np.flatnonzero(judgement.unread & ~judgement.blank)):
        notes.append(
            f"Rows with a missing or unreadable image were judged by their other columns: "
            f"{len(partly):,}, such as row {partly[0]}."
        )
    if share > MANY_UNJUDGED:
        low, high = low * (1 - share), high * (1 - share) + share
    return Assessment(
        labels,
        p_wrong,
        np.where(relabel, judgement.alternative, codes),
        judgement.alternative,
        judgement.doubt,
        verdict,
        reason,
        judgement.neighbours,
        judgement.sketch,
        keys=keys,
        noise_rate=rate,
        noise_rate_interval=(min(low, rate), max(high, rate)),
        signal=judgement.signal,
        notes=[*notes, *dataset.notes],
        **facts_of(dataset),
    )


def _meant_classes(labels: Labels, judgement: Judgement) -> np.ndarray:
    """For a row of a tiny class whose name is nearly that of a far larger class that the row
    resembles, that class. For any other row -1."""
    codes, meant = labels.codes, np.full(len(labels.codes), -1)
    sizes = np.bincount(codes[codes >= 0], minlength=len(labels.classes))
    for row in np.flatnonzero((codes >= 0) & (sizes[codes] <= TINY_CLASS) & (judgement.doubt > 0)):
        nearest = judgement.neighbours[row]
        for rival in (judgement.alternative[row], *codes[nearest[nearest >= 0]]):
            names = labels.classes[codes[row]], labels.classes[rival]
            if sizes[rival] >= 8 * sizes[codes[row]] and _nearly_alike(*map(str.casefold, names)):
                meant[row] = rival
                break
    return meant


def _nearly_alike(name: str, rival: str) -> bool:
    # "type 1" and "type 2" differ on purpose, and so do "married" and "unmarried".
    deliberate = re.findall(r"\d+|\b\w\b", name) != re.findall(r"\d+|\b\w\b", rival)
    deliberate |= abs(len(name) - len(rival)) > 1
    return not deliberate and SequenceMatcher(None, name, rival).ratio() >= 0.8
