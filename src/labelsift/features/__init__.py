"""Turn table columns, text and images into matrices."""

from labelsift.features.featurizer import Featurizer

__all__ = ["Featurizer"]
