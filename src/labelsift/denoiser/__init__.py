"""MeDe: one denoiser, trained once, that finds wrong labels in any data set."""

from labelsift.denoiser.model import Denoiser, shipped

__all__ = ["Denoiser", "shipped"]
