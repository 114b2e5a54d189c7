"""Meta features: numbers that mean the same whatever the inputs and the classes are.

A stored denoiser names the features that it reads. New ones may be added here, but an existing
name must keep its meaning.
"""

from typing import NamedTuple

import numpy as np

from labelsift.common.arrays import logit, ranks, sums_by
from labelsift.common.parallel import thread_map
from labelsift.signals.agreement import skill
from labelsift.signals.anchors import anchored, stray_share, typicality
from labelsift.signals.evidence import Evidence
from labelsift.signals.posterior import Posterior, infer

_SAMPLE = 20_000
_ANCHORS = {"surest": 0.15, "surer": 0.5}
_MOST_RELABELLINGS = 3
SHAPES = {"symmetric": 0.0, "paired": 1.3}
"""Kinds of noise that treat all classes alike, by their focus."""
CLASS_FEATURES = (
    *("class differs", "class wrong", "class share"),
    *("rival differs", "rival share", "reverse channel", "stray share"),
    *("pair overlap", "pair overlap back"),
    *(f"{kind} {what}" for kind in _ANCHORS for what in ("keep", "rival keep", "return")),
)
"""Row features that are about the same for all rows of a class."""


class MetaFeatures(NamedTuple):
    """A feature whose model did not run is absent."""

    rows: dict[str, np.ndarray]
    """A value for each labelled row that the models saw."""
    whole: dict[str, float]
    """Values for the data set as a whole, which decide how much a row's own should count."""

    @property
    def size(self) -> int:
        return len(self.rows["final posterior"])


def describe(evidence: Evidence) -> MetaFeatures:
    meta = MetaFeatures({}, {})
    _posteriors(evidence, meta)
    # These read its features, but none of each other's.
    slow = _shapes, _anchors, _opinions, _surroundings
    parts = *slow, _first_round, _classes, _trajectory, _copies
    list(thread_map(lambda part: part(evidence, meta), parts))
    return meta


def doubt(posterior: Posterior) -> np.ndarray:
    """Log-odds of the likeliest other class against the label, for the labelled rows."""
    belief = posterior.belief[:, : posterior.truth.shape[1]] + 1e-4
    return np.log(belief[1:].max(axis=0) / belief[0])


def _add_posterior(name: str, posterior: Posterior, meta: MetaFeatures) -> None:
    meta.rows[f"{name} posterior"] = logit(posterior.truth[1:].sum(axis=0), 1e-4)
    meta.rows[f"{name} doubt"] = doubt(posterior)
    meta.whole[f"{name} rate"] = posterior.rate**0.5


def _posteriors(evidence: Evidence, meta: MetaFeatures) -> None:
    rows, whole = meta
    for name, posterior in (("first", evidence.first), ("final", evidence.final)):
        _add_posterior(name, posterior, meta)
        whole[f"{name} disagreement"] = np.mean(rows[f"{name} doubt"] > 0) ** 0.5

    final, count = evidence.final, len(evidence.labels)
    belief, differs = final.belief[:, :count], rows["final doubt"] > 0
    ordered = np.sort(belief, axis=0)
    rival = final.rival_places(), np.arange(count)
    rows["belief"] = logit(belief[0], 1e-4)
    rows["surprise"] = final.surprise()
    rows["confidence"] = logit(ordered[-1], 1e-4)
    rows["confidence rank"] = ranks(ordered[-1])
    rows["doubt rank"] = logit(ranks(rows["final doubt"]), 1e-3)
    rows["rival's share"] = belief[rival] / (belief[1:].sum(axis=0) + 1e-9)
    rows["label's place"] = np.log1p((belief > belief[0]).sum(axis=0))
    rows["channel odds"] = np.log(final.channel[rival] / final.channel[0] + 1e-5)
    rows["reverse channel"] = np.log(final.transitions[evidence.labels, final.classes[rival]])
    for share in (0.2, 0.5, 0.8):
        sure = rows["confidence rank"] >= min(share, rows["confidence rank"].max())
        whole[f"disagreement above {share}"] = np.mean(differs[sure]) ** 0.5
    whole["confidence"] = np.mean(1 - ordered[-1]) ** 0.5
    whole["runner-up share"] = (np.sum(differs & (belief[0] == ordered[-2])) + 1) / (
        differs.sum() + 2
    )

    flows = (
        final.transitions * np.bincount(evidence.labels, minlength=len(final.transitions))[:, None]
    )
    np.fill_diagonal(flows, 0)
    whole["one-way noise"] = np.abs(flows - flows.T).sum() / (2 * flows.sum())
    whole["focused noise"] = flows.max(axis=1).sum() / flows.sum()
    whole["uneven noise"] = final.transitions.diagonal().std()


def _first_round(evidence: Evidence, meta: MetaFeatures) -> None:
    """Its belief is less sure of itself than the final one, and so shows where classes overlap."""
    rows, first, labels = meta.rows, evidence.first, evidence.labels
    n_classes, each = len(first.transitions), np.arange(len(labels))
    classes, belief = first.classes[:, : len(labels)], first.belief[:, : len(labels)]
    rows["first surprise"] = first.surprise()
    rows["first belief"] = logit(belief[0], 1e-4)
    rows["first confidence"] = logit(belief.max(axis=0), 1e-4)
    rows["first flow"] = np.log(first.channel[first.rival_places(), each] + 2e-3)

    # Among the rows that look most like one class, the mean belief in each other.
    cells = classes[belief.argmax(axis=0), each] * n_classes + classes
    overlap = np.bincount(cells.ravel(), belief.ravel(), n_classes**2).reshape(n_classes, -1)
    overlap = (overlap + 1 / n_classes) / (overlap.sum(axis=1, keepdims=True) + 1)
    rival = evidence.final.rivals()
    rows["pair overlap"] = np.log(overlap[rival, labels] + 1e-3)
    rows["pair overlap back"] = np.log(overlap[labels, rival] + 1e-3)

    # What a label gets even from the classes unlike it is noise, and not overlap.
    flows = np.sort(first.transitions * (1 - np.eye(n_classes)), axis=0)
    floor = flows[1 + (n_classes - 1) // 3, labels] * (1 - belief[0])
    rows["floor posterior"] = logit(floor * np.exp(rows["first surprise"]), 1e-2)


def _shapes(evidence: Evidence, meta: MetaFeatures) -> None:
    """A free transition matrix takes the overlap of any two classes for noise. One of a simple
    shape cannot, so where it explains the labels as well, it tells the two apart far better."""
    if evidence.effort != "full":
        return

    def refit(name: str) -> Posterior:
        opinions, groups = evidence.first_opinions, evidence.groups
        return infer(opinions, evidence.labels, groups=groups, focus=SHAPES[name])

    meta.whole["shapes ran"] = 1.0
    free = evidence.first.surprise()
    for name, posterior in zip(SHAPES, thread_map(refit, SHAPES), strict=True):
        _add_posterior(name, posterior, meta)
        meta.whole[f"{name} fit"] = np.arcsinh(200 * np.mean(free - posterior.surprise()))


def _opinions(evidence: Evidence, meta: MetaFeatures) -> None:
    rows, whole = meta
    labels, count = evidence.labels, len(evidence.labels)
    candidates, margins = evidence.final.classes[:, :count], []
    for name, opinion in evidence.opinions.items():
        support = opinion[np.arange(count), candidates]
        margin = support[0] - support[1:].max(axis=0)
        rows[f"{name} support"], rows[f"{name} margin"] = support[0], margin
        margins.append(margin / (np.abs(margin).mean() + 1e-6))
        whole[f"{name} ran"] = 1.0
        whole[f"{name} errors"] = np.mean(margin < 0) ** 0.5
        whole[f"{name} skill"] = max(skill(opinion, labels[:_SAMPLE]), -0.2)
    rows["lowest margin"], rows["highest margin"] = np.min(margins, 0), np.max(margins, 0)
    rows["models against"] = np.mean(np.less(margins, 0), axis=0)
    whole["all against"] = np.mean(rows["highest margin"] < 0) ** 0.5
    whole["none against"] = float(np.mean(rows["lowest margin"] > 0))


def _classes(evidence: Evidence, meta: MetaFeatures) -> None:
    rows, whole = meta
    labels, final = evidence.labels, evidence.final
    sizes = np.bincount(labels, minlength=len(final.transitions))
    shares = sizes[sizes > 0] / len(labels)
    rival = final.rivals()
    differs = rows["final doubt"] > 0
    for name, values in (("differs", differs), ("wrong", 1 - final.truth[0])):
        totals, own, others = np.bincount(labels, values, len(sizes)), values, sizes[labels]
        if evidence.groups is not None:
            keys = evidence.groups[: len(labels)] * len(sizes) + labels
            own, others = sums_by(keys, values), others + 1 - sums_by(keys, np.ones(len(labels)))
        rows[f"class {name}"] = (totals[labels] - own + values.mean()) / others
    rows["rival differs"] = (np.bincount(labels, differs, len(sizes)) / (sizes + 1))[rival]
    rows["class rarity"] = sizes[labels] ** -0.5
    rows["class share"] = np.log(sizes[labels] * len(shares) / len(labels))
    rows["rival share"] = np.log((sizes[rival] + 1) * len(shares) / len(labels))
    whole["rows"], whole["classes"] = np.log(len(labels)), np.log(len(shares))
    if evidence.shortlists is not None:
        whole["shortlists"] = 1.0
    whole["two classes"] = float(len(shares) == 2)
    whole["balanced disagreement"] = np.average(differs, weights=1 / sizes[labels]) ** 0.5
    whole["mean rarity"] = rows["class rarity"].mean()
    whole["largest class"] = shares.max()
    whole["balance"] = -(shares * np.log(shares)).sum() / np.log(max(len(shares), 2))


def _anchors(evidence: Evidence, meta: MetaFeatures) -> None:
    rows, whole = meta
    labels, final = evidence.labels, evidence.final
    places, belief = final.rival_places(), final.belief[:, : len(labels)]
    rival = places, np.arange(len(labels))
    rivals, shares = final.classes[rival], np.bincount(labels, minlength=len(final.transitions))
    estimates = anchored(final, labels, _ANCHORS.values(), evidence.groups)
    for kind, (transitions, channel) in zip(_ANCHORS, estimates, strict=True):
        joint, kept = belief * channel, transitions.diagonal()
        rows[f"{kind} posterior"] = logit(1 - joint[0] / (joint.sum(axis=0) + 1e-12), 1e-4)
        rows[f"{kind} flow"] = np.log(channel[rival] + 2e-3)
        rows[f"{kind} return"] = np.log(transitions[labels, rivals] + 2e-3)
        rows[f"{kind} keep"], rows[f"{kind} rival keep"] = channel[0], kept[rivals]
        leaks = transitions - np.diag(kept)
        rate = np.average(1 - kept, weights=shares)
        whole[f"{kind} rate"] = rate**0.5
        whole[f"{kind} least rate"] = np.quantile(1 - kept[labels[:_SAMPLE]], 0.15) ** 0.5
        whole[f"{kind} unevenness"] = np.average(np.abs(1 - kept - rate), weights=shares) / rate
        whole[f"{kind} focus"] = np.average(leaks.max(axis=1), weights=shares) / rate
    strays = np.log(stray_share(final, labels))
    rows["stray share"] = strays[labels]
    whole["stray share"] = rows["stray share"].mean()
    rows["label's typicality"] = logit(typicality(final, labels, 0 * places), 0.01)
    rows["rival's typicality"] = logit(typicality(final, labels, places), 0.01)


def _surroundings(evidence: Evidence, meta: MetaFeatures) -> None:
    if (neighbours := evidence.neighbours) is None:
        return
    rows, whole = meta
    labels, count = evidence.codes, len(evidence.labels)
    distances, nearest = neighbours.distances[:count], neighbours.rows[:count]
    usual = np.median(distances[:, -1]) + 1e-9
    same = labels[nearest] == labels[:, None]
    for name, mask in (("ally", same), ("opponent", ~same)):
        closest = np.where(mask, distances, 1.1 * distances[:, -1:]).min(axis=1)
        rows[f"nearest {name}"] = (closest + 1e-3 * usual) / (distances[:, -1] + 1e-3 * usual)
    rows["isolation"] = np.log(distances[:, -1] / usual + 0.1)
    rows["gap"] = np.log(distances[:, 0] / usual + 0.05)
    rows["neighbours wrong"] = neighbours.average(1 - evidence.final.truth[0], 10)[:count]
    differs = (rows["final doubt"] > 0).astype(np.float32)
    rows["neighbours differ"] = neighbours.average(differs, 10)[:count]
    closest_pairs = distances[:, 0] <= np.quantile(distances[:, 0], 0.15)
    whole["close pairs differ"] = np.mean(~same[closest_pairs, 0]) ** 0.5
    whole["gap"] = rows["gap"].mean()


def _trajectory(evidence: Evidence, meta: MetaFeatures) -> None:
    if evidence.trajectory is None:
        return
    mismatch, margin = evidence.trajectory
    meta.whole["early network errors"] = np.mean(margin[:, 1] < 0) ** 0.5
    meta.whole["late network errors"] = np.mean(margin[:, -1] < 0) ** 0.5
    if len(margin) < len(evidence.labels):
        return
    for epoch, values in enumerate(mismatch.T):
        meta.rows[f"mismatch {epoch}"] = values
    meta.rows["area under margin"] = np.arcsinh(margin[:, 1:].mean(axis=1))
    meta.rows["last margin"] = np.arcsinh(margin[:, -1])


def _copies(evidence: Evidence, meta: MetaFeatures) -> None:
    """Copies that agree may be one mistake repeated. They count only as far as other copies'
    conflicts show that each was labelled afresh, and never when they are many."""
    copies, (rows, whole) = evidence.copies, meta
    agreeing, opposing = evidence.equals
    rows["conflict"] = (opposing > 0).astype(np.float32)
    rows["equals' share"] = (agreeing + 0.5) / (agreeing + opposing + 1) * (not copies.collapsed)
    whole["conflicts"] = np.mean(opposing > 0) ** 0.5
    telling = (agreeing + opposing > 0) & copies.collapsed & (evidence.groups is None)
    conflicts = np.sum(telling & (opposing > 0)) / 2
    afresh = max(conflicts - 5, 0) / (telling.sum() - conflicts + 10)
    whole["copies differ"] = afresh**0.5
    seconded = (agreeing > 0) & (agreeing <= _MOST_RELABELLINGS)
    rows["seconded"] = np.float32(min(1, 8 * afresh)) * seconded
    rows["outvoted"] = np.float32(min(1, 8 * afresh)) * (opposing > agreeing + 1)
