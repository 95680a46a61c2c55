"""CFSFDP from the whole matrix of distances."""

import numpy as np
from scipy.spatial.distance import cdist


def density(points, cutoff):
    return np.exp(-((cdist(points, points) / cutoff) ** 2)).sum(axis=1) - 1


def cluster(points, rho, cutoff, count):
    """Each point's delta and label, and whether it is halo."""
    distances, order = cdist(points, points), np.argsort(-rho, kind="stable")
    delta, parents = np.zeros(len(points)), {}
    for rank, point in enumerate(order[1:], 1):
        parents[point] = order[distances[point, order[:rank]].argmin()]
        delta[point] = distances[point, parents[point]]
    delta[order[0]] = delta.max()

    centres = sorted(order, key=lambda point: -rho[point] * delta[point])[:count]
    labels = np.full(len(points), -1)
    for point in order:
        labels[point] = labels.max() + 1 if point in centres else labels[parents[point]]

    borders = np.zeros(count)
    for a, b in np.argwhere((distances <= cutoff) & (labels[:, None] != labels)):
        borders[labels[a]] = max(borders[labels[a]], (rho[a] + rho[b]) / 2)
    return delta, labels, rho < borders[labels]


def faded_density(kept, rows, times, cutoff, half_life):
    kernel = np.exp(-((cdist(kept, rows) / cutoff) ** 2))
    return kernel @ 0.5 ** ((times[-1] - times) / half_life)
