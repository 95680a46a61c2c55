"""What the clusterers built on micro-clusters share: arithmetic and snapshots."""

NONE = -1  # in place of a micro-cluster
