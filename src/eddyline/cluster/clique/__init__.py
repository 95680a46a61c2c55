"""CLIQUE: clusters of dense grid units in subspaces, each with a rule that describes it."""

from eddyline.cluster.clique.model import Clique
from eddyline.cluster.clique.rules import SubspaceCluster

__all__ = ["Clique", "SubspaceCluster"]
