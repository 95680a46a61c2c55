"""Stream clusterers for arrays, with the habits of scikit-learn."""
