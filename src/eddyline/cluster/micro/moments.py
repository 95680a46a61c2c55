"""A micro-cluster is a weight, a centre and a variance: its records' mean squared distance from
the centre. Unlike raw sums of squares these do not cancel far from the origin, and fading changes
the weight alone. Below, `share` is the newcomer's part of the joint weight."""

from eddyline.kernels.arrays import Floats
from eddyline.kernels.jit import step


@step
def pull(centre: Floats, other: Floats, share: float) -> None:
    """Move `centre` to the joint centre."""
    for feature in range(len(centre)):
        centre[feature] += share * (other[feature] - centre[feature])


@step
def joint_variance(variance: float, other: float, square: float, share: float) -> float:
    """The variance of two sets whose centres are a squared distance `square` apart."""
    return (1 - share) * (variance + share * square) + share * other


@step
def place(centre: Floats, point: Floats) -> None:
    for feature in range(len(centre)):
        centre[feature] = point[feature]
