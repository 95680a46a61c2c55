"""Gaussian-kernel density over all pairs of points, without storing a distance.

Each block of WIDTH points meets the blocks up to itself. The blocks are dealt to a fixed number of
strands, which threads share, so that no sum depends on the number of threads.
"""

import numpy as np

from eddyline.cluster.peaks.nearby import padded
from eddyline.kernels.arrays import Floats
from eddyline.kernels.distance import to_block, to_blocks
from eddyline.kernels.jit import jit, step
from eddyline.kernels.lanes import WIDTH, Lanes, load, minimum, spread, store
from eddyline.kernels.threads import in_chunks

_STRANDS = 8
_FEW = 1024  # points, up to which threads cost more than they save
_HORIZON = 40.0  # the kernel is under 1e-17 from this exponent on, and is taken as zero


def local_density(points: Floats, weights: Floats, cutoff: float) -> Floats:
    """Rho. A weight counts rows, and one of them is the point itself, which is left out."""
    table = points, to_blocks(points), padded(weights)
    sums = np.zeros((_STRANDS, len(table[-1])))

    def work(strands: slice) -> None:
        for strand in range(_STRANDS)[strands]:
            _add_densities(*table, cutoff**-2, strand, sums[strand], np.empty((WIDTH, WIDTH)))

    in_chunks(work, _STRANDS, 1 if len(points) > _FEW else _STRANDS)
    rho: Floats = sums.sum(axis=0)[: len(points)] - np.minimum(weights, 1)
    return rho


@step
def gaussian(exponents: Lanes) -> Lanes:
    """``exp(-exponents)``, to ten digits."""
    horizon = spread(_HORIZON)
    return _decay(minimum(exponents, horizon)) - _decay(horizon)


@step
def _decay(exponents: Lanes) -> Lanes:
    """Taylor's series for a 256th of the exponent, squared eight times."""
    x = exponents * spread(-1 / 256)
    value = spread(1 / 40320)
    for coefficient in (1 / 5040, 1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        value = value * x + spread(coefficient)
    for _ in range(8):
        value *= value
    return value


@jit
def _add_densities(
    points: Floats,
    blocks: Floats,
    weights: Floats,
    scale: float,
    strand: int,
    sums: Floats,
    received: Floats,
) -> None:
    """`received` is scratch, of shape (WIDTH, WIDTH): a row's sum so far, lane by lane."""
    for own in range(strand, len(blocks), _STRANDS):
        rows = range(own * WIDTH, min((own + 1) * WIDTH, len(points)))
        received.fill(0.0)
        for block in range(own + 1):
            given = load(sums, (block * WIDTH,))
            # Within its own block each pair is met from both ends, so it only gives.
            theirs = load(weights, (block * WIDTH,)) if block < own else spread(0.0)
            for row in rows:
                kernel = gaussian(to_block(blocks, block, points[row]) * spread(scale))
                given += kernel * spread(weights[row])
                place = row % WIDTH, 0
                store(received, place, load(received, place) + kernel * theirs)
            store(sums, (block * WIDTH,), given)
        for row in rows:
            for part in received[row % WIDTH]:
                sums[row] += part
