"""Intrusion detection in streams of network connections, by incremental clustering."""
