"""Log files as a source: each line once, through restarts, rotation and compression."""
