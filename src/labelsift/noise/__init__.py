"""Simulate label noise, and reason about it."""

from labelsift.noise import bounds
from labelsift.noise.annotators import rule_votes, weak_annotator
from labelsift.noise.matrices import (
    check_matrix,
    cifar10_map,
    cifar100_blocks,
    cifar100_superclass,
    class_map,
    cycles,
    pair_flip,
    stl10_map,
    symmetric,
    uniform,
)
from labelsift.noise.sampling import Noisy, ambiguous, corrupt, instance_dependent

__all__ = [
    "Noisy",
    "ambiguous",
    "bounds",
    "check_matrix",
    "cifar10_map",
    "cifar100_blocks",
    "cifar100_superclass",
    "class_map",
    "corrupt",
    "cycles",
    "instance_dependent",
    "pair_flip",
    "rule_votes",
    "stl10_map",
    "symmetric",
    "uniform",
    "weak_annotator",
]
