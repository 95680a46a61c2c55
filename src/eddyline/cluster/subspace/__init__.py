"""Latent subspace clustering: sparse codes over a learnt dictionary, and a cut of their graph."""

from eddyline.cluster.subspace.model import LatentSubspace

__all__ = ["LatentSubspace"]
