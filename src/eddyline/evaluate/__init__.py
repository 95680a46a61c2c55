"""How well scores match known labels."""

from eddyline.evaluate.metrics import Evaluation, Kind, evaluate

__all__ = ["Evaluation", "Kind", "evaluate"]
