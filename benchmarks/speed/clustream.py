"""CluStream.partial_fit against MOA and River, all with 100 micro-clusters, a radius factor of 2,
and the peers' default of 1,000 records before a micro-cluster may be dropped."""

from river import cluster

from benchmarks.data import points
from benchmarks.speed.timing import Result, best_time
from benchmarks.stream_peers import thinned, time_moa, time_river
from eddyline.cluster import CluStream


def run(data):
    for name in ("kdd99", "nsl-kdd", "luflow"):
        X, _ = points(data, name)
        targets = (100, 250) if name == "kdd99" else (None, None)
        rates = [len(X) * copies / time_ours(X, copies) for copies in (1, 10)]
        note = "all rows: {:,.0f} rows/s; ten times over: {:,.0f} rows/s".format(*rates)

        sample = thinned(X, 50_000)
        work = f"CluStream, {len(sample):,} rows of {name}"
        theirs = time_moa("clustream.Clustream -k 100 -t 2 -h 1000", sample)
        yield Result(work, "MOA", time_ours(sample), theirs, *targets, note)

        sample = thinned(X, 3000)
        work = f"CluStream, {len(sample):,} rows of {name}"
        river = cluster.CluStream(time_gap=10**9)  # so that it runs no k-means either
        yield Result(work, "River", time_ours(sample), time_river(river, sample))


def time_ours(X, copies=1):
    def learn():
        model = CluStream(n_micro_clusters=100, radius_factor=2, lifetime=1000)
        for _ in range(copies):
            model.partial_fit(X)

    return best_time(learn)
