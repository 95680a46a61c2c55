"""Exact DBSCAN under batches of insertions and deletions. cover.py explains the method."""
