"""The table of clusters, and the labels that users know them by."""

from eddyline.cluster.dbscan.cover import NONE, Cover
from eddyline.kernels.jit import step
from eddyline.kernels.union_find import find


@step
def new_cluster(cover: Cover) -> int:
    """An empty cluster that has no label yet."""
    cluster: int = cover.header[0].clusters
    cover.header[0].clusters += 1
    cover.merged[cluster], cover.clusters[cluster].label = cluster, NONE
    return cluster


@step
def give_label(cover: Cover, cluster: int) -> None:
    cover.clusters[cluster].label = cover.header[0].next_label
    cover.header[0].next_label += 1


@step
def cluster_of(cover: Cover, ball: int) -> int:
    return find(cover.merged, cover.balls[ball].cluster)


@step
def label_of(cover: Cover, site: int) -> int:
    """The label of a core. Unlike `cluster_of` it writes nothing, so queries can use it."""
    cluster = cover.balls[cover.sites[site].ball].cluster
    while cover.merged[cluster] != cluster:
        cluster = cover.merged[cluster]
    label: int = cover.clusters[cluster].label
    return label
