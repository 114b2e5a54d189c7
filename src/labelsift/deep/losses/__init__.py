"""Losses that withstand wrong labels. They work alone, in any loop, on logits of any precision."""

from labelsift.deep.losses.contrastive import simclr, supervised_contrast
from labelsift.deep.losses.plain import (
    consistency,
    cores,
    cross_entropy,
    dmi,
    entropy,
    gce,
    jnpl_negative,
    jnpl_positive,
    mean_over,
    prior_penalty,
    sharpen,
)
from labelsift.deep.losses.stateful import ELR, SOP, Pencil

__all__ = [
    "ELR",
    "SOP",
    "Pencil",
    "consistency",
    "cores",
    "cross_entropy",
    "dmi",
    "entropy",
    "gce",
    "jnpl_negative",
    "jnpl_positive",
    "mean_over",
    "prior_penalty",
    "sharpen",
    "simclr",
    "supervised_contrast",
]
