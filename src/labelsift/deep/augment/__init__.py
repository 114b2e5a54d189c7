"""Augmentation of whole batches, on the device that holds them.

Every random choice is drawn on the CPU and sent over, so nothing here waits for the device, and a
seed makes the same choices on all devices.
"""

from labelsift.deep.augment.fmix import fmix_mask
from labelsift.deep.augment.levels import LEVELS, augment, jitter

__all__ = ["LEVELS", "augment", "fmix_mask", "jitter"]
