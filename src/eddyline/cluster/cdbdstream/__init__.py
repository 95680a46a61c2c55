"""C-DBDStream: fading micro-clusters, joined by density under constraints."""

from eddyline.cluster.cdbdstream.model import CDBDStream
from eddyline.cluster.cdbdstream.online import Absorption
from eddyline.cluster.cdbdstream.pool import MicroClusters

__all__ = ["Absorption", "CDBDStream", "MicroClusters"]
