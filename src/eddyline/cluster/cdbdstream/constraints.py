"""Must-link and cannot-link, carried from records to their micro-clusters.

An *anchor* is one end of a constraint: a record, by its arrival number, or a point given later,
by a number below NONE. Anchors are *bound* by a must-link or by sharing a micro-cluster. A record
never joins a micro-cluster whose group is a foe of its own, so what was promised stays possible.

`held` is always the pool's array of the bound group in each slot.
"""

import heapq
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from eddyline.archive import storable
from eddyline.cluster.cdbdstream.groups import Groups, Pair
from eddyline.cluster.micro import NONE
from eddyline.kernels.arrays import Floats, Ints, Mask

Point = tuple[float, ...]

_FIRST_TIDY = 1024  # settled anchors


def record_pairs(name: str, pairs: Iterable[Any] | None, first: int) -> list[Pair]:
    """Checked pairs of arrival numbers, for a batch that starts with record `first`."""
    if pairs is None:
        return []
    checked = []
    for pair in pairs:
        if np.shape(pair) != (2,) or not all(isinstance(end, int | np.integer) for end in pair):
            raise ValueError(f"{name} takes pairs of arrival numbers, not {pair!r}.")
        a, b = map(int, pair)
        if min(a, b) < first or max(a, b) >= 2**63:
            raise ValueError(
                f"{name} {a, b} names a record that is not to come: this batch starts at {first}. "
                "Give a late constraint to constrain(), as two points."
            )
        checked.append((a, b))
    return checked


@storable("cdbdstream-constraints")
class Constraints:
    def __init__(self) -> None:
        self.declared = Groups()  # by must-links alone: what tells a contradiction from bad luck
        self.bound = Groups()
        self.waiting: list[int] = []  # a heap of the anchors that have not arrived
        self.anchors: dict[Point, int] = {}  # the latest anchor at each point
        self.unmet = 0
        self.last_late = NONE
        self.until_tidy = _FIRST_TIDY

    def declare(self, must: list[Pair], cannot: list[Pair], held: Ints) -> None:
        """Take on constraints between records that are still to come."""
        self._refuse_contradiction(must, cannot, {})
        for record in {end for pair in must + cannot for end in pair if end not in self.bound.of}:
            heapq.heappush(self.waiting, record)
        self._link(must, cannot, held)

    def declare_late(
        self, must: Floats, cannot: Floats, held: Ints, home: Callable[[Floats], int]
    ) -> None:
        """Bind the micro-clusters of pairs of points. `home` gives a point's slot, or NONE."""
        numbers: dict[Point, int] = {}

        def anchor_at(point: Point) -> int:
            unused = self.last_late - 1 - len(numbers)
            return numbers.setdefault(point, self.anchors.get(point, unused))

        joined, parted = (
            [(anchor_at(tuple(a)), anchor_at(tuple(b))) for a, b in pairs.tolist()]
            for pairs in (must, cannot)
        )
        points = {anchor: point for point, anchor in numbers.items()}
        self._refuse_contradiction(joined, parted, points)
        self.last_late -= len(numbers)

        housed = {anchor for anchor in points if self._house(anchor, points[anchor], held, home)}
        joined, parted = (list(filter(housed.issuperset, pairs)) for pairs in (joined, parted))
        self.unmet += len(must) + len(cannot) - len(joined) - len(parted)
        self._link(joined, parted, held)
        self.tidy(held)

    def barred(self, anchor: int, held: Ints) -> Mask:
        """The slots that an anchor may not join."""
        foes = self.bound.foes[self.bound.find(anchor)]
        return np.array([group in foes for group in held.tolist()], np.bool_)

    def settle(self, anchor: int, point: Point, slot: int, held: Ints) -> None:
        """Note the slot, not barred, in which an anchor has come to lie."""
        if held[slot] == NONE:
            held[slot] = self.bound.find(anchor)
        self._bind(anchor, int(held[slot]), held)
        self.anchors[point] = anchor
        self.until_tidy -= 1

    def foes_among(self, held: Ints) -> Ints:
        """The pairs of groups, of shape (pairs, 2), that are foes and both in the pool."""
        groups = set(held[held != NONE].tolist())
        pairs = [(a, b) for a in groups for b in self.bound.foes[a].keys() & groups if a < b]
        return np.array(sorted(pairs), np.int64).reshape(-1, 2)

    def pins(self, held: Ints) -> dict[Point, int]:
        """The group at each point whose constraints still touch a micro-cluster."""
        groups = self._with_foes(held[held != NONE].tolist())
        pins = {point: self.bound.of[anchor] for point, anchor in self.anchors.items()}
        return {point: group for point, group in pins.items() if group in groups}

    def tidy(self, held: Ints) -> None:
        """Now and then, forget the constraints that can never matter again."""
        if self.until_tidy > 0:
            return
        self.bound.keep(self._with_foes(held[held != NONE].tolist() + self.waiting))
        kept = self.bound.of
        self.declared.keep({group for anchor, group in self.declared.of.items() if anchor in kept})
        self.anchors = {point: anchor for point, anchor in self.anchors.items() if anchor in kept}
        self.until_tidy = max(_FIRST_TIDY, len(kept) - len(self.waiting))

    def _house(self, anchor: int, point: Point, held: Ints, home: Callable[[Floats], int]) -> bool:
        if self.bound.of.get(anchor, anchor) in held:
            return True
        slot = home(np.array(point))
        if slot == NONE or self.barred(anchor, held)[slot]:
            return False
        self.settle(anchor, point, slot, held)
        return True

    def _with_foes(self, anchors: list[int]) -> set[int]:
        groups = {self.bound.of[anchor] for anchor in anchors}
        return groups.union(*(self.bound.foes[group] for group in groups))

    def _refuse_contradiction(
        self, must: list[Pair], cannot: list[Pair], points: dict[int, Point]
    ) -> None:
        if pair := self.declared.contradiction(must, cannot):
            known = {anchor: point for point, anchor in self.anchors.items() if anchor < 0} | points
            a, b = (known.get(anchor, anchor) for anchor in pair)
            reason = "they are the same" if a == b else "must_link joins them"
            raise ValueError(f"cannot_link {a, b} is a contradiction: {reason}.")

    def _link(self, must: list[Pair], cannot: list[Pair], held: Ints) -> None:
        for a, b in must:
            self.declared.join(a, b)
            if self.bound.apart(a, b):
                self.unmet += 1
            else:
                self._bind(a, b, held)
        for a, b in cannot:
            self.declared.part(a, b)
            if self.bound.together(a, b):
                self.unmet += 1
            else:
                self.bound.part(a, b)

    def _bind(self, a: int, b: int, held: Ints) -> None:
        lost, kept = self.bound.join(a, b)
        held[held == lost] = kept
