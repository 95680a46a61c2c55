"""What the clusterers built on micro-clusters share: arithmetic, search and snapshots."""
