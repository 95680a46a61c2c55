"""Detection on public data sets, against the peers."""
