"""Orthogonal matching pursuit: 120 atoms, 5 non-zeros, two threads. Needs spams-bin.

SPAMS chooses each atom for the residual it would leave after refitting, where scikit-learn and
Eddyline choose by correlation. So its residuals are smaller, and the notes give both.
"""

import numba
import numpy as np
import spams
from sklearn.linear_model import orthogonal_mp_gram

from benchmarks.data import points
from benchmarks.speed.timing import Result, best_time
from eddyline.cluster import LatentSubspace
from eddyline.cluster.subspace.dictionary import from_atoms
from eddyline.cluster.subspace.pursuit import encode

ATOMS, NONZERO = 120, 5
ROWS, SLOW_ROWS = 100_000, 2_000


def run(data):
    for name, rows in [("kdd99", ROWS), ("kdd99", 10 * ROWS), ("nsl-kdd", ROWS), ("luflow", ROWS)]:
        X = points(data, name)[0]
        X = X[np.random.default_rng(0).integers(len(X), size=rows)]
        atoms = LatentSubspace(n_atoms=ATOMS, n_nonzero=NONZERO).fit(X[:10_000]).components_
        yield from compare(f"OMP, {rows:,} rows of {name}", atoms, X)


def compare(work, atoms, X):
    """Each side starts from the atoms alone."""
    threads = numba.config.NUMBA_NUM_THREADS
    sample = X[:SLOW_ROWS]

    def ours(X):
        return encode(from_atoms(atoms), X, NONZERO)

    def by_spams(X):
        return spams.omp(X.T, atoms.T, L=NONZERO, numThreads=threads)

    def by_scikit_learn(X):
        return orthogonal_mp_gram(atoms @ atoms.T, atoms @ X.T, n_nonzero_coefs=NONZERO)

    def note(their_codes):
        theirs = np.linalg.norm(sample - their_codes.T @ atoms, axis=1).mean()
        return (
            f"{len(X) / seconds:,.0f} rows/s on {threads} threads; "
            f"mean residual {ours(sample).errors.mean():.2g}, peer's {theirs:.2g}"
        )

    seconds = best_time(lambda: ours(X))
    yield Result(
        work, "SPAMS", seconds, best_time(lambda: by_spams(X)), 1, 2, note(by_spams(sample))
    )
    scaled = best_time(lambda: by_scikit_learn(sample), repeats=1) * len(X) / SLOW_ROWS
    peer = f"scikit-learn, scaled from {SLOW_ROWS:,} rows"
    yield Result(work, peer, seconds, scaled, note=note(by_scikit_learn(sample)))
