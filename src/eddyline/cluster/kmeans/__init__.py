"""K-means, for a batch or a stream."""

from eddyline.cluster.kmeans.model import KMeans

__all__ = ["KMeans"]
