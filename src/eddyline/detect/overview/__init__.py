"""A model as an analyst can read it: what is normal, what may become so, and a map of both."""

from eddyline.detect.overview.overview import Overview

__all__ = ["Overview"]
