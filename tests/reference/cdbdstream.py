"""C-DBDStream with a list of micro-clusters and a full scan for every question."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass
class MicroCluster:
    id: int
    slot: int
    centre: np.ndarray
    weight: float
    updated: float
    since: float
    variance: float = 0.0
    potential: bool = False


def square(a, b):
    return np.cumsum((a - b) ** 2)[-1]


class Online:
    def __init__(self, eps, decay, beta, mu, xi, lifetime, max_distance, capacity):
        self.eps, self.decay, self.capacity = eps, decay, capacity
        self.potential, self.negligible = beta * mu, xi * mu
        self.lifetime, self.max_distance = lifetime or math.inf, max_distance or math.inf
        fall = math.log2(self.potential / (self.potential - 1))
        self.period = min(math.ceil(fall / decay) if decay else math.inf, self.lifetime)
        self.clusters, self.now, self.founded, self.evictions = [], -math.inf, 0, 0

    def weight(self, cluster):
        return cluster.weight * math.exp2(-self.decay * (self.now - cluster.updated))

    def learn(self, point, weight, time):
        before, self.now = self.now, max(self.now, time)
        if self.clusters and np.floor(self.now / self.period) > np.floor(before / self.period):
            self.sweep()
        if not weight:
            return -1, -1, 0.0
        cluster = self.join(point, weight) or self.found(point, weight)
        cluster.potential |= cluster.weight >= self.potential
        return cluster.id, cluster.slot, cluster.weight

    def join(self, point, weight):
        for potential in (True, False):
            tier = [cluster for cluster in self.clusters if cluster.potential == potential]
            if not tier:
                continue
            cluster = min(tier, key=lambda c: (square(c.centre, point), c.slot))
            gap, total = square(cluster.centre, point), self.weight(cluster) + weight
            share = weight / total
            variance = (1 - share) * (cluster.variance + share * gap)
            if gap <= self.max_distance**2 and variance <= self.eps**2:
                cluster.centre = cluster.centre + share * (point - cluster.centre)
                cluster.weight, cluster.variance, cluster.updated = total, variance, self.now
                return cluster
        return None

    def found(self, point, weight):
        if len(self.clusters) == self.capacity:
            self.clusters.sort(key=lambda c: (math.log2(c.weight) + self.decay * c.updated, c.slot))
            del self.clusters[0]
            self.evictions += 1
        slot = min(set(range(len(self.clusters) + 1)) - {c.slot for c in self.clusters})
        self.clusters.append(MicroCluster(self.founded, slot, point, weight, self.now, self.now))
        self.founded += 1
        return self.clusters[-1]

    def sweep(self):
        for cluster in self.clusters:
            if cluster.potential and self.weight(cluster) < self.potential:
                cluster.potential, cluster.since = False, self.now
        self.clusters = [
            c
            for c in self.clusters
            if c.potential
            or (self.weight(c) >= self.negligible and self.now - c.since <= self.lifetime)
        ]


def connect(centres, core, seeking, groups, foes, reaches):
    """The offline stage over a sorted list of all edges. A set number, or -1, for each centre."""
    sets = [groups.index(group) if group != -1 else i for i, group in enumerate(groups)]
    foes = [(groups.index(a), groups.index(b)) for a, b in foes]
    edges = [
        (square(centres[a], centres[b]), a, b)
        for a in np.flatnonzero(seeking)
        for b in np.flatnonzero(core)
    ]
    attached = set()
    for gap, a, b in sorted(edges):
        hostile = any({sets[c], sets[d]} == {sets[a], sets[b]} for c, d in foes)
        if gap <= reaches[a] ** 2 and not hostile and (core[a] or a not in attached):
            sets = [sets[b] if label == sets[a] else label for label in sets]
            attached.add(a)
    return np.where(np.isin(sets, np.array(sets)[core]), sets, -1)
