"""From the members' opinions and the volume of traffic to a score and votes."""

import math

import numpy as np

from eddyline.detect.profile import Opinions
from eddyline.detect.volume import Surplus
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.jit import jit

_EXCESS = 0.6  # lift, as a share of novelty, for each factor of e over the expected volume
_FLOOD = 4.0  # gain in score when one micro-cluster is the whole stream


def tally(
    opinions: Opinions, surplus: Surplus, reach: Floats, usual: float
) -> tuple[Floats, Floats, Ints]:
    """Each record's novelty, score, and ballots: bit i is the vote of member i.

    `reach` is the distance within which each member finds nearly all of the baseline, and `usual`
    the same for novelty.
    """
    novelty, scores = np.empty((2, len(surplus.ids)))
    ballots = np.zeros(len(scores), np.int64)
    _tally(opinions, surplus, reach, usual, novelty, scores, ballots)
    return novelty, scores, ballots


@jit
def _tally(
    opinions: Opinions,
    surplus: Surplus,
    reach: Floats,
    usual: float,
    novelties: Floats,
    scores: Floats,
    ballots: Ints,
) -> None:
    for row, place in enumerate(opinions.places):
        novelty = 0.0
        for member in range(len(reach)):
            novelty += opinions.distances[place, member] / len(reach)
        # Excess volume lifts a mildly novel record, but levels off. Unbounded, it would rank every
        # benign burst above the rare attack that is far from everything.
        gain = 1 + _FLOOD * surplus.share[row]
        if novelty and surplus.excess[row]:
            lift = usual * math.tanh(_EXCESS * novelty * surplus.excess[row] / usual) / novelty
            gain *= np.cbrt(1 + lift * lift * lift)
        novelties[row], scores[row] = novelty, novelty * gain
        for member in range(len(reach)):
            beyond = opinions.distances[place, member] * gain > reach[member]
            ballots[row] |= (beyond or opinions.slight[place, member]) << member
