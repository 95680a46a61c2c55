"""Steps 4 and 5: connect dense units into clusters, and cover each with few maximal boxes."""

from collections import Counter
from collections.abc import Iterator
from itertools import product

from eddyline.cluster.clique.grid import Codes

Unit = tuple[int, ...]
Box = tuple[range, ...]  # the codes along each dimension


def connect(units: Codes) -> list[list[int]]:
    """The rows of `units`, in sets that are joined through shared faces."""
    unseen = {tuple(unit): row for row, unit in enumerate(units.tolist())}
    components = []
    while unseen:
        frontier = [unseen.popitem()]
        for unit, _ in frontier:
            frontier += [(other, unseen.pop(other)) for other in _faces(unit) if other in unseen]
        components.append(sorted(row for _, row in frontier))
    return sorted(components)


def cover(units: Codes) -> list[Box]:
    """Maximal boxes whose union is `units`, none of them covered by the others."""
    cluster = {tuple(unit) for unit in units.tolist()}
    boxes = []
    depth: Counter[Unit] = Counter()  # boxes over each unit
    for unit in sorted(cluster):
        if not depth[unit]:
            boxes.append(_grow(unit, cluster))
            depth.update(product(*boxes[-1]))
    for box in sorted(boxes, key=lambda box: len(list(product(*box)))):
        if all(depth[unit] > 1 for unit in product(*box)):
            depth.subtract(product(*box))
            boxes.remove(box)
    return boxes


def _faces(unit: Unit) -> Iterator[Unit]:
    for axis, code in enumerate(unit):
        yield (*unit[:axis], code - 1, *unit[axis + 1 :])
        yield (*unit[:axis], code + 1, *unit[axis + 1 :])


def _grow(seed: Unit, cluster: set[Unit]) -> Box:
    box = [range(code, code + 1) for code in seed]
    for axis, code in enumerate(seed):
        first = last = code
        while cluster.issuperset(product(*box[:axis], [first - 1], *box[axis + 1 :])):
            first -= 1
        while cluster.issuperset(product(*box[:axis], [last + 1], *box[axis + 1 :])):
            last += 1
        box[axis] = range(first, last + 1)
    return tuple(box)
