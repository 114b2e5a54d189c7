"""The audit of Parquet shards, spread over a Ray cluster."""

from labelsift.cluster.driver import assess_on_ray

__all__ = ["assess_on_ray"]
