"""The Python interface: it joins reading, auditing, review and training."""

from labelsift.api.auditing import audit, load
from labelsift.api.result import Audit

__all__ = ["Audit", "audit", "load"]
