"""What came before a flow record: fading statistics of its source, destination and pair."""

from eddyline.detect.context.clock import Clock
from eddyline.detect.context.features import FEATURES, SIGNS, Feature
from eddyline.detect.context.tracker import CLOCK, Context

__all__ = ["CLOCK", "FEATURES", "SIGNS", "Clock", "Context", "Feature"]
