"""From a recorded run to verdicts, suggestions and reasons."""

import numpy as np

from labelsift.api.recorded_doubts import doubts_about
from labelsift.auditing import Assessment, assign_verdicts
from labelsift.auditing.assessment import facts_of
from labelsift.auditing.corrections import MOST_UNPROVEN
from labelsift.data import Dataset, row_keys
from labelsift.denoiser.trajectories import Trajectories, without_collapses
from labelsift.denoiser.trajectory_balance import unbalanced
from labelsift.denoiser.trajectory_model import judge_run

_SIGNAL = {
    "none": "The model learnt nothing from the inputs, so no label can be called wrong. If it did "
    "learn, check that the indices are the rows' positions among the labels, that no collate_fn "
    "sorts the batch, and that classes= names the columns of the logits.",
    "weak": "The model predicts the labels only weakly, so wrong labels and hard rows look alike. "
    "Reviewing a few dozen rows settles which it is.",
}
_BALANCED = (
    "The model favoured rare classes, as under class weights or a balancing sampler, and that was "
    "taken out of its logits. A sampler also repeats rare rows until they are known by heart, so "
    "a run without one finds more."
)
_SENTENCES = {
    "fits": "The label fits the row.",
    "overlap": "The model leaned to '{other}', but it often did so with right labels too.",
    "slow": "The model learnt this label less readily than others; '{other}' came closest.",
    "outvoted": "The model put '{other}' above this label in {count} of {seen} epochs.",
    "no signal": "The model learnt nothing, so this label cannot be judged.",
    "unseen": "The row was never seen in training, so it cannot be judged.",
    "withheld": "The row had no label in training; '{other}' is the likeliest.",
    "unlabelled": "It has no label; '{other}' is the likeliest.",
}


def assess_run(
    run: Trajectories,
    columns: np.ndarray,
    code_of_column: np.ndarray,
    dataset: Dataset,
    in_class_order: bool,
) -> Assessment:
    """`columns` holds the recorded labels, and `code_of_column` turns them into the data set's."""
    epochs, sound = run.margin.shape[1], without_collapses(run, columns)
    run = unbalanced(sound, columns)
    assert run.rival is not None
    judgement, labels, seen = judge_run(run, columns), dataset.labels, (run.rival >= 0).sum(axis=1)
    codes, rival = labels.codes, judgement.alternative
    other = np.append(code_of_column, -1)[np.where(rival < len(code_of_column), rival, -1)]
    # The rival may be a column that the data have no class for, or another spelling of the label.
    named = (other >= 0) & (other != codes)
    judged = (seen > 0) & (columns >= 0)
    p_wrong = np.where(other == codes, 0.0, judgement.p_wrong)
    known = sound if judged.all() else sound.take(judged)
    doubts = doubts_about(known, columns[judged], judgement.signal, in_class_order)
    p_wrong *= MOST_UNPROVEN if any(doubt.unproven for doubt in doubts) else 1
    rate = float(p_wrong[judged].mean())
    p_wrong[~judged] = np.where(codes[~judged] >= 0, rate, np.nan)
    second, commonest = np.argsort(np.bincount(codes[columns >= 0], minlength=2), kind="stable")[
        -2:
    ]
    other = np.where(named, other, np.where(codes == commonest, second, commonest))

    verdict = assign_verdicts(p_wrong, judgement.doubt, judgement.signal)
    verdict[(verdict == "wrong") & ~named] = "check"
    verdict[~judged & (codes >= 0)] = "ok"
    flagged = (verdict == "wrong") | (verdict == "check")
    outvoted = ((run.rival == rival[:, None]) & (run.margin < 0)).sum(axis=1) * flagged
    cases = {
        "unseen": seen == 0,
        "unlabelled": codes < 0,
        "withheld": ~judged,
        "no signal": np.full(len(codes), judgement.signal == "none"),
        "outvoted": named & (outvoted > 0) & (judgement.doubt > 0),
        "slow": flagged,
        "overlap": named & (judgement.doubt > 0),
    }
    why = np.select(list(cases.values()), list(cases), "fits")
    reason = np.full(len(codes), _SENTENCES["fits"], object)
    for row in np.flatnonzero(why != "fits"):
        words = {"other": labels.classes[other[row]], "count": outvoted[row], "seen": seen[row]}
        reason[row] = _SENTENCES[why[row]].format(**words)

    notes = [f"Judged by {run.margin.shape[1]} recorded epochs of your own model."]
    notes += [_SIGNAL[judgement.signal]] if judgement.signal in _SIGNAL else []
    notes += [_BALANCED] if run is not sound else []
    if diverged := epochs - run.margin.shape[1]:
        notes.append(f"Epochs in which training had diverged were left out: {diverged}.")
    if left_out := int(np.sum(~judged & (codes >= 0))):
        notes.append(
            f"Labels that were not trained on, and so not judged: {left_out:,}. "
            "The noise rate is that of the others."
        )
    low, high = judgement.noise_rate_interval
    for doubt in doubts:
        low, high = min(low, doubt.low), max(high, doubt.high)
        notes.append(doubt.note)
    return Assessment(
        labels=labels,
        p_wrong=p_wrong,
        suggested=np.where(verdict == "ok", codes, other),
        alternative=other,
        doubt=judgement.doubt,
        verdict=verdict,
        reason=reason,
        neighbours=np.full((len(codes), 1), -1, np.int32),
        sketch=np.zeros((len(codes), 0), np.float16),
        keys=row_keys(dataset.columns, len(codes)),
        noise_rate=rate,
        noise_rate_interval=(min(low, rate), max(high, rate)),
        signal=judgement.signal,
        notes=[*notes, *dataset.notes],
        **facts_of(dataset),
    )
