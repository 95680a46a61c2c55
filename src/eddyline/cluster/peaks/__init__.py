"""Density peaks (CFSFDP): a centre is dense, and far from anything denser."""

from eddyline.cluster.peaks.model import DensityPeaks

__all__ = ["DensityPeaks"]
