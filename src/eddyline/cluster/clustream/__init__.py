"""CluStream: a fixed number of micro-clusters, and k-means over any recent horizon."""

from eddyline.cluster.clustream.model import CluStream

__all__ = ["CluStream"]
