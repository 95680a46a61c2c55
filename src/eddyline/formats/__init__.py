"""From the bytes of a log to flow records."""
