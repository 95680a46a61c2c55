"""K-SVD: code all signals, refit each atom to the signals that use it, and repeat."""

import numpy as np

from eddyline.cluster.subspace.dictionary import (
    Dictionary,
    add_multiple,
    assign,
    dot,
    from_atoms,
    normalise,
)
from eddyline.cluster.subspace.pursuit import Codes, encode
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.jit import jit, step

PARALLEL = 1e-12  # a squared sine under this is rounding


def seed_atoms(
    signals: Floats, weights: Floats, n_atoms: int, random: np.random.Generator
) -> Floats:
    """Draw unit signals as k-means++ does, by the squared sine to the nearest one drawn.

    If there are fewer directions than atoms, the other atoms are left at zero.
    """
    atoms = np.zeros((n_atoms, signals.shape[1]))
    gaps = np.ones(len(signals))
    for atom in atoms:
        chances = weights * (gaps > PARALLEL) * gaps
        if not chances.any():
            break
        atom[:] = signals[random.choice(len(signals), p=chances / chances.sum())]
        gaps = np.minimum(gaps, 1 - np.einsum("ij,j->i", signals, atom) ** 2)
    return atoms


def ksvd(
    atoms: Floats, signals: Floats, weights: Floats, n_nonzero: int, rounds: int
) -> Dictionary:
    """Starting from `atoms`, lower the weighted sum of squared residuals."""
    dictionary = from_atoms(atoms)
    for _ in range(rounds):
        codes = encode(dictionary, signals, n_nonzero)
        dictionary = from_atoms(refit_atoms(dictionary.atoms, signals, weights, codes))
    return dictionary


def refit_atoms(atoms: Floats, signals: Floats, weights: Floats, codes: Codes) -> Floats:
    """Each atom in turn, after one power iteration towards the first singular vector of what the
    other atoms leave of its signals. The coefficients in `codes` are refitted too."""
    atoms = atoms.copy()
    rows, places = np.nonzero(codes.coefficients)
    used = codes.support[rows, places]
    order = np.argsort(used, kind="stable")
    uses = np.column_stack([rows[order], places[order]])
    starts = np.searchsorted(used[order], np.arange(len(atoms) + 1))
    _sweep(atoms, signals.copy(), weights, codes, uses, starts, np.empty(atoms.shape[1]))
    return atoms


@jit
def _sweep(
    atoms: Floats,
    residuals: Floats,
    weights: Floats,
    codes: Codes,
    uses: Ints,
    starts: Ints,
    pull: Floats,
) -> None:
    """`residuals` come in as the signals. `uses` holds (row, place) pairs, grouped by atom."""
    for use in range(len(uses)):
        row, place = uses[use, 0], uses[use, 1]
        atom = codes.support[row, place]
        add_multiple(residuals[row], -codes.coefficients[row, place], atoms[atom])
    for atom in range(len(atoms)):
        own = uses[starts[atom] : starts[atom + 1]]
        _refit(atoms[atom], residuals, weights, codes.coefficients, own, pull)


@step
def _refit(
    atom: Floats, residuals: Floats, weights: Floats, coefficients: Floats, uses: Ints, pull: Floats
) -> None:
    assign(pull, 0.0, atom)
    for use in range(len(uses)):
        row, place = uses[use, 0], uses[use, 1]
        add_multiple(residuals[row], coefficients[row, place], atom)
        add_multiple(pull, weights[row] * coefficients[row, place], residuals[row])
    if dot(pull, pull) > 0:
        normalise(pull)
        assign(atom, 1.0, pull)
    for use in range(len(uses)):
        row, place = uses[use, 0], uses[use, 1]
        coefficients[row, place] = dot(residuals[row], atom)
        add_multiple(residuals[row], -coefficients[row, place], atom)
