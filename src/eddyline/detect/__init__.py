"""From flow records to scores: encoding, the profile, the vote and the threshold."""
