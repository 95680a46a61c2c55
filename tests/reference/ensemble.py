"""Algorithm 2 of Xu and Xu (2017), a record at a time."""


def votes(clusterings, weights, theta):
    """`clusterings` holds each member's label for each record. Noise is a cluster of one."""
    counts = [0] * len(weights)
    for labels in clusterings:
        for record, label in enumerate(labels):
            size = sum(w for other, w in zip(labels, weights, strict=True) if other == label)
            counts[record] += (1 if label == -1 else size) < theta
    return counts


def anomalies(clusterings, weights, theta, lambda_):
    return [count > lambda_ for count in votes(clusterings, weights, theta)]
