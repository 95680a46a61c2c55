"""Every so often the kept points are clustered as a batch would be. This is what lets clusters
drift, merge, split and end."""

import numpy as np

from eddyline.cluster.base import NOISE
from eddyline.cluster.peaks.centres import FEWEST_ROWS, find_centres
from eddyline.cluster.peaks.graph import REACH, decision_graph, follow, followers, reaches
from eddyline.cluster.peaks.profile import Profile
from eddyline.kernels.arrays import Floats, Ints

_THIN = 0.1  # of the density at a cluster's centre


def regroup(
    profile: Profile, cutoff: float, count: int | None, row_weight: float
) -> tuple[Ints, Floats]:
    """The group of each point, or -1, and its reach, for a profile in order of falling density."""
    graph = decision_graph(profile.points, profile.weights, profile.rho, profile.radii)
    centres = find_centres(graph, cutoff, count, row_weight)[0]
    graph.parents[centres] = 0  # so that no other point counts a cluster among its followers
    groups = follow(graph.parents, centres)
    reach = reaches(graph, groups, cutoff)
    # A long delta also marks a lesser summit of a broad cluster, which is neither light nor thin.
    light = followers(graph)[0] < FEWEST_ROWS * row_weight
    thin = graph.rho < np.maximum(_THIN * graph.rho[centres[groups]], row_weight)
    roots = np.union1d(centres, np.flatnonzero((graph.delta > reach) & (light | thin)))
    groups = follow(graph.parents, roots)
    heavy = np.bincount(groups, profile.weights) >= (0 if count else FEWEST_ROWS * row_weight)
    inside = (np.isin(roots, centres) & heavy)[groups]
    return np.where(inside, groups, NOISE), np.where(inside, reach, REACH * cutoff)


def lasting_labels(profile: Profile, groups: Ints, unused: int) -> Ints:
    """Each old label goes to the group that has most of its weight, and a group with several keeps
    the heaviest. The others are numbered from `unused`."""
    both = (groups != NOISE) & (profile.labels != NOISE)
    pairs, which = np.unique((groups * unused + profile.labels)[both], return_inverse=True)
    names = np.full(groups.max() + 2, NOISE)  # the last serves the outliers
    for pair in pairs[(-np.bincount(which, profile.weights[both])).argsort(kind="stable")]:
        group, label = divmod(pair, unused)
        if names[group] == NOISE and label not in names:
            names[group] = label
    new = np.unique(groups[(groups != NOISE) & (names[groups] == NOISE)])
    names[new] = unused + np.arange(len(new))
    return names[groups]
