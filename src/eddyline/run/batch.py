"""One pass over input that ends."""

from collections.abc import Iterable, Iterator

import polars as pl

from eddyline.detect.detector import Detector


def scores_of(frames: Iterable[pl.DataFrame], detector: Detector) -> Iterator[pl.DataFrame]:
    """The scores of every record, in order. The end of the input ends the warm-up."""
    for frame in frames:
        yield detector.process(frame)
    yield detector.finish()
