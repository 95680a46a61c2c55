"""Selection factors, the two tests for a step in their sequence, and a new centre's radius."""

import numpy as np
from scipy.spatial.distance import cdist

from eddyline.cluster.base import NOISE
from eddyline.cluster.peaks.graph import REACH
from eddyline.cluster.peaks.profile import Profile
from eddyline.kernels.arrays import Floats, Mask


def selection_factors(profile: Profile, theta: float) -> Floats:
    """Each point's density times its distance to the nearest centre, scaled to run from 0 to 1
    over the points that are not centres, and raised to `theta`."""
    centres = profile.radii > 0
    if centres.all() or not centres.any():
        return profile.rho.copy()
    spans = cdist(profile.points, profile.points[centres]).min(axis=1)
    least, most = spans[~centres].min(), spans[~centres].max()
    scaled = np.maximum(spans - least, 0) / (most - least) if most > least else ~centres
    factors: Floats = profile.rho * scaled ** float(theta)
    return factors


def steps_up(profile: Profile, factors: Floats, point: int, cutoff: float, step: float) -> bool:
    """Whether an outlier's factor is a step above its predecessor among the outliers. Those of its
    own neighbourhood do not count: they rise with it."""
    rivals = (profile.labels == NOISE) & (profile.distances_from(point) > REACH * cutoff)
    predecessor = factors[rivals & (factors <= factors[point])].max(initial=0)
    return bool(factors[point] - predecessor > step)


def below_step(factors: Floats, step: float | None) -> Mask:
    """The factors under the first step in the lowest tenth of their sequence."""
    lowest = np.sort(factors)[: len(factors) // 10 + 1]
    if len(lowest) < 2:
        return np.zeros(len(factors), bool)
    steps = np.flatnonzero(np.diff(lowest) > (factors.mean() / 2 if step is None else step))
    return factors <= (lowest[steps[0]] if len(steps) else -1)


def grown_radius(profile: Profile, centre: int, cutoff: float) -> float:
    """From the cut-off, out to the nearest point still outside for as long as that point has a
    neighbour farther out. It never takes in a point of a cluster, or crosses an empty ring."""
    spans, radius = profile.distances_from(centre), cutoff
    for point in spans.argsort(kind="stable"):
        if spans[point] <= radius:
            continue
        if profile.labels[point] != NOISE or spans[point] > radius + cutoff:
            break
        radius = float(spans[point])
        if not ((profile.distances_from(point) <= cutoff) & (spans > radius)).any():
            break
    return radius


def covered(profile: Profile, centre: int, radius: float) -> Profile:
    """The profile with a ball around `centre`, which takes the weight of the points inside."""
    inside = (profile.distances_from(centre) <= radius) & (profile.radii == 0)
    weights, radii = profile.weights.copy(), profile.radii.copy()
    weights[centre], radii[centre], inside[centre] = weights[inside].sum(), radius, False
    return profile._replace(weights=weights, radii=radii).take(~inside)
