"""What an analyst tells the detector: verdicts on incidents, and allow rules."""
