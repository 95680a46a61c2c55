"""CluStream with every record kept, and every distance measured afresh."""

import itertools
import math

import numpy as np


def clustream(points, weights, times, count, factor, lifetime):
    """The rows in each micro-cluster at the end."""
    clusters, recency = [], []

    def centre(rows):
        return np.average(points[rows], axis=0, weights=weights[rows])

    def add(slot, rows, time):
        clusters[slot] = clusters[slot] + rows
        share = weights[rows].sum() / min(weights[clusters[slot]].sum(), 20)
        recency[slot] += min(1, share) * (time - recency[slot])

    for row in np.flatnonzero(weights).tolist():
        centres = [centre(rows) for rows in clusters]
        if clusters:
            slot = min(range(len(clusters)), key=lambda s: math.dist(centres[s], points[row]))
            squares = ((points[clusters[slot]] - centres[slot]) ** 2).sum(axis=1)
            boundary = factor * np.sqrt(np.average(squares, weights=weights[clusters[slot]]))
            if len(clusters[slot]) == 1 and len(clusters) == count:
                boundary = sorted(math.dist(centres[slot], other) for other in centres)[1]
            if math.dist(centres[slot], points[row]) <= boundary:
                add(slot, [row], times[row])
                continue
        if len(clusters) == count:
            slot = np.argmin(recency)
            if recency[slot] >= times[row] - (lifetime or math.inf):
                pairs = itertools.combinations(range(count), 2)
                closest = min(pairs, key=lambda pair: math.dist(*(centres[s] for s in pair)))
                heir, slot = sorted(closest, key=recency.__getitem__)
                add(heir, clusters[slot], recency[slot])
            del clusters[slot], recency[slot]
        clusters.append([row])
        recency.append(times[row])
    return clusters
