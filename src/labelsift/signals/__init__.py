"""Evidence about each label, from matrices and labels alone."""

from labelsift.signals.evidence import Evidence, gather

__all__ = ["Evidence", "gather"]
