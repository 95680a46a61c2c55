"""The loop that carries records from a source through the detector to the outputs."""
