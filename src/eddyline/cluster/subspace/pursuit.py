"""Orthogonal matching pursuit (OMP): each signal as a sum of a few atoms.

The residual is not formed between choices. Its products with the atoms are updated from the Gram
matrix, so a signal meets the whole dictionary once, however many atoms it takes.
"""

from typing import NamedTuple

import numpy as np

from eddyline.cluster.subspace.dictionary import Dictionary, add_multiple, assign, correlate, dot
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.jit import jit, step
from eddyline.kernels.lanes import WIDTH, at_most, first_lane, lane, load, maximum, spread, store
from eddyline.kernels.threads import in_chunks

NEGLIGIBLE = 1e-14  # of a signal's energy: what is left is rounding
DEPENDENT = 1e-10  # of an atom's energy, outside the span of those already chosen


class Codes(NamedTuple):
    """A code that needs fewer than `n_nonzero` atoms ends in coefficients of zero, on atom 0."""

    support: Ints  # (signals, n_nonzero): atoms, in the order chosen
    coefficients: Floats  # (signals, n_nonzero)
    gains: Floats  # (signals, n_nonzero): the energy that each choice took from the residual
    errors: Floats  # (signals,): the length of the residual

    def dense(self, n_atoms: int) -> Floats:
        """The codes as a matrix of shape (signals, atoms)."""
        matrix = np.zeros((len(self.support), n_atoms))
        np.add.at(matrix, (np.arange(len(matrix))[:, None], self.support), self.coefficients)
        return matrix


class Pursuit(NamedTuple):
    """Room for coding one signal, which then holds the result."""

    support: Ints  # (n_nonzero,)
    coefficients: Floats  # (n_nonzero,)
    gains: Floats  # (n_nonzero,)
    residual: Floats  # (features,)
    products: Floats  # (padded,): of the residual with each atom
    basis: Floats  # (n_nonzero, padded): of the chosen atoms, made orthonormal, with each atom


def new_pursuit(dictionary: Dictionary, n_nonzero: int) -> Pursuit:
    features, padded = dictionary.columns.shape
    return Pursuit(
        np.empty(n_nonzero, np.int64),
        np.empty(n_nonzero),
        np.empty(n_nonzero),
        np.empty(features),
        np.empty(padded),
        np.empty((n_nonzero, padded)),
    )


def encode(dictionary: Dictionary, signals: Floats, n_nonzero: int) -> Codes:
    shape = len(signals), n_nonzero
    codes = Codes(
        np.empty(shape, np.int64), np.empty(shape), np.empty(shape), np.empty(len(signals))
    )

    def encode_part(rows: slice) -> None:
        part = Codes._make(array[rows] for array in codes)
        _encode(dictionary, signals[rows], new_pursuit(dictionary, n_nonzero), part)

    in_chunks(encode_part, len(signals), chunk=16_384)
    return codes


@jit
def _encode(dictionary: Dictionary, signals: Floats, pursuit: Pursuit, codes: Codes) -> None:
    for row in range(len(signals)):
        codes.errors[row] = np.sqrt(pursue(dictionary, signals[row], pursuit))
        for place in range(len(pursuit.support)):
            codes.support[row, place] = pursuit.support[place]
            codes.coefficients[row, place] = pursuit.coefficients[place]
            codes.gains[row, place] = pursuit.gains[place]


@step
def pursue(dictionary: Dictionary, signal: Floats, pursuit: Pursuit) -> float:
    """Code one signal into `pursuit`, and return the energy of its residual."""
    support, coefficients, gains, residual, products, basis = pursuit
    for place in range(len(support)):
        support[place], coefficients[place], gains[place] = 0, 0.0, 0.0
    correlate(dictionary.columns, signal, products)
    floor = NEGLIGIBLE * dot(signal, signal)
    chosen = 0
    while chosen < len(support):
        atom = _strongest(products)
        if products[atom] ** 2 <= floor or not _choose(dictionary.gram, atom, chosen, pursuit):
            break
        chosen += 1

    # The coefficients are on the orthonormal basis so far. Back-substitution moves them to atoms.
    assign(residual, 1.0, signal)
    for place in range(chosen - 1, -1, -1):
        gains[place] = coefficients[place] ** 2
        for later in range(place + 1, chosen):
            coefficients[place] -= basis[place, support[later]] * coefficients[later]
        coefficients[place] /= basis[place, support[place]]
        add_multiple(residual, -coefficients[place], dictionary.atoms[support[place]])
    return dot(residual, residual)


@step
def _strongest(products: Floats) -> int:
    """The first atom whose product is largest in size."""
    peaks = zero = spread(0.0)
    for start in range(0, len(products), WIDTH):
        values = load(products, (start,))
        peaks = maximum(peaks, maximum(values, zero - values))
    peak = 0.0
    for index in range(WIDTH):
        peak = max(peak, lane(peaks, index))
    for start in range(0, len(products), WIDTH):
        values = load(products, (start,))
        reached = at_most(spread(peak), maximum(values, zero - values))
        if reached:
            return start + int(first_lane(reached))
    return 0


@step
def _choose(gram: Floats, atom: int, place: int, pursuit: Pursuit) -> bool:
    """One Gram-Schmidt step: add `atom` to the basis, unless the basis spans it already."""
    support, coefficients, _, _, products, basis = pursuit
    outside = gram[atom, atom]
    for earlier in range(place):
        outside -= basis[earlier, atom] ** 2
    if outside <= DEPENDENT:
        return False
    scale = 1 / np.sqrt(outside)
    support[place], coefficients[place] = atom, products[atom] * scale
    for start in range(0, len(products), WIDTH):
        fresh = load(gram, (atom, start))
        for earlier in range(place):
            fresh -= spread(basis[earlier, atom]) * load(basis, (earlier, start))
        fresh *= spread(scale)
        store(basis, (place, start), fresh)
        store(products, (start,), load(products, (start,)) - spread(coefficients[place]) * fresh)
    return True
