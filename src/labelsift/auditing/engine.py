"""From matrices and class codes to a judgement of every label."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from labelsift.auditing.conclusion import conclude
from labelsift.auditing.groups import check_groups
from labelsift.auditing.judgement import Judgement
from labelsift.auditing.parts import merge, plan_parts
from labelsift.common.errors import InputError
from labelsift.common.parallel import own_threads
from labelsift.common.progress import Progress, silent
from labelsift.common.views import Views
from labelsift.denoiser import Denoiser, shipped
from labelsift.signals import gather
from labelsift.signals.copies import view_keys
from labelsift.signals.evidence import Effort


def judge(
    views: Views,
    codes: np.ndarray,
    n_classes: int,
    *,
    denoiser: Denoiser | None = None,
    noise_rate: float | None = None,
    progress: Progress = silent,
    effort: Effort = "full",
) -> Judgement:
    """`codes` holds each row's class, or -1. `noise_rate` is the user's own, if they know it."""

    def judge_rows(rows: np.ndarray | slice, progress: Progress) -> Judgement:
        return judge_part(views.take(rows), codes[rows], n_classes, denoiser, progress, effort)

    judgement = in_parts(judge_rows, view_keys(views), codes, views.groups, progress)
    return judgement.with_users_rate(noise_rate)


def in_parts(
    judge_rows: Callable[[np.ndarray | slice, Progress], Judgement],
    keys: np.ndarray,
    codes: np.ndarray,
    groups: np.ndarray | None,
    progress: Progress,
) -> Judgement:
    """Judge all the rows at once or, if they are many, one part after another."""
    check_groups(codes, groups)
    if (plan := plan_parts(keys, codes, groups)) is None:
        return judge_rows(slice(None), progress)

    def numbered(part: int) -> tuple[int, Judgement]:
        def report(step: str, done: int, total: int) -> None:
            progress(f"{step} (part {part + 1} of {plan.count})", done, total)

        return part, judge_rows(plan.rows(part), report)

    return merge(plan, map(numbered, range(plan.count)))


def judge_part(
    views: Views,
    codes: np.ndarray,
    n_classes: int,
    denoiser: Denoiser | None,
    progress: Progress,
    effort: Effort = "full",
) -> Judgement:
    blank = views.without_input(codes)
    usable = np.where(blank, -1, codes)
    if np.count_nonzero(np.bincount(usable[usable >= 0])) < 2:
        raise InputError("Fewer than two classes have a row that is not empty or unreadable.")
    check_groups(usable, views.groups)
    with own_threads():
        evidence = gather(views, usable, n_classes, progress, effort)
        judgement = conclude(evidence, codes, blank, n_classes, denoiser or shipped())
    return judgement if views.unread is None else replace(judgement, unread=views.unread)
