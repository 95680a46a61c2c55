"""A cluster as the user sees it: boxes in their own columns and units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from eddyline.cluster.clique.grid import Grid
from eddyline.cluster.clique.matching import Region
from eddyline.kernels.arrays import Floats, Mask


@dataclass(frozen=True, eq=False, repr=False)
class SubspaceCluster:
    """A union of boxes in some of the columns.

    Attributes
    ----------
    dimensions : the columns' names, or their positions if they have none.
    columns : their positions.
    boxes : of shape (boxes, dimensions, 2), the low and high end of each side. A category has both
        ends equal.
    closed : of shape (boxes, dimensions), whether the high end is inside. The low end always is.
    share : of all the weight, the part inside the boxes.
    margin : 1 if the cluster has a tail, so that rows within one interval take its label; else 0.
    texts : for categories given as text, the text of each number in `boxes`.
    """

    dimensions: tuple[str | int, ...]
    columns: tuple[int, ...]
    boxes: Floats
    closed: Mask
    share: float
    margin: int
    texts: dict[float, str]

    def describe(self) -> str:
        """The rule, such as ``(30 <= age < 50 and 4 <= salary < 8) or (...)``."""
        names = [name if isinstance(name, str) else f"x{name}" for name in self.dimensions]
        terms = [
            " and ".join(map(self._condition, names, box[:, 0], box[:, 1], closed))
            for box, closed in zip(self.boxes, self.closed, strict=True)
        ]
        return terms[0] if len(terms) == 1 else " or ".join(f"({term})" for term in terms)

    def __repr__(self) -> str:
        return f"<{self.share:.1%} of the weight: {self.describe()}>"

    def _condition(self, name: str, low: float, high: float, closed: bool) -> str:
        if low == high:
            value = repr(self.texts[low]) if low in self.texts else f"{low:.15g}"
            return f"{name} == {value}"
        # Four digits of the width, so that a narrow side far from zero stays readable.
        digits = 3 - int(np.floor(np.log10(high - low)))
        start, end = (f"{round(float(edge), digits) + 0.0:.15g}" for edge in (low, high))
        return f"{start} <= {name} {'<=' if closed else '<'} {end}"


def publish(
    region: Region, grid: Grid, names: Sequence[str | int], texts: Mapping[float, str]
) -> SubspaceCluster:
    columns = list(region.columns)
    ends = np.array([[(codes[0] - 1, codes[-1]) for codes in box] for box in region.boxes])
    boxes = grid.edges[grid.starts[columns, None] + ends]
    last = np.nextafter(boxes[..., 1], -np.inf)
    closed = grid.discrete[columns] | (last == grid.high[columns])
    boxes[closed, 1] = last[closed]
    dimensions = tuple(names[column] for column in columns)
    used = {number: texts[number] for number in boxes.ravel().tolist() if number in texts}
    return SubspaceCluster(
        dimensions, region.columns, boxes, closed, region.share, region.margin, used
    )
