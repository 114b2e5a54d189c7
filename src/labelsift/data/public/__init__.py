"""The public image sets of the noisy-label literature, read from their official files."""

from labelsift.data.public.loading import PUBLIC_SETS, load_public
from labelsift.data.public.sets import Part, PublicSet

__all__ = ["PUBLIC_SETS", "Part", "PublicSet", "load_public"]
