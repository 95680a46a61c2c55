"""Stream clusterers for arrays, with the habits of scikit-learn."""

from eddyline.cluster.cdbdstream import CDBDStream
from eddyline.cluster.clique import Clique
from eddyline.cluster.clustream import CluStream
from eddyline.cluster.dbscan.model import IncrementalDBSCAN
from eddyline.cluster.ensemble import VotingEnsemble
from eddyline.cluster.kmeans import KMeans
from eddyline.cluster.peaks import DensityPeaks
from eddyline.cluster.subspace import LatentSubspace

__all__ = [
    "CDBDStream",
    "Clique",
    "CluStream",
    "DensityPeaks",
    "IncrementalDBSCAN",
    "KMeans",
    "LatentSubspace",
    "VotingEnsemble",
]
