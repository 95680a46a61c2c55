"""From a file of any table to clusters and a picture: the parts of `eddyline cluster`."""
