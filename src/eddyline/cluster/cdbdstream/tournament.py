"""Which slot has the lowest key: a binary tree in which each node holds its winner."""

from typing import NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.jit import step


@storable("tournament")
class Tournament(NamedTuple):
    keys: Floats  # (slots,)
    winners: Ints  # (2 * slots,) node n has children 2n and 2n + 1; slot s is node slots + s


def build_tournament(slots: int) -> Tournament:
    """Every key starts at minus infinity, and a tie goes to the lower slot."""
    winners = np.tile(np.arange(slots), 2)
    end = slots
    while end > 1:
        start = (end + 1) // 2
        winners[start:end] = winners[2 * start : 2 * end].reshape(-1, 2).min(axis=1)
        end = start
    return Tournament(np.full(slots, -np.inf), winners)


@step
def winner(tournament: Tournament) -> int:
    return int(tournament.winners[1])


@step
def rekey(tournament: Tournament, slot: int, key: float) -> None:
    keys, winners = tournament.keys, tournament.winners
    keys[slot] = key
    node = len(keys) + slot
    while node > 1:
        rival = winners[node ^ 1]
        if keys[rival] < keys[slot] or (keys[rival] == keys[slot] and rival < slot):
            slot = rival
        node //= 2
        winners[node] = slot
