"""A dictionary of atoms, laid out for matching pursuit."""

from typing import NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.kernels.arrays import Floats
from eddyline.kernels.jit import jit, step
from eddyline.kernels.lanes import WIDTH, aligned, load, spread, store


@storable("subspace-dictionary")
class Dictionary(NamedTuple):
    """`padded` is the number of atoms rounded up to whole lanes. The padding holds zeros."""

    atoms: Floats  # (atoms, features): each of length 1, or 0 while its place is free
    columns: Floats  # (features, padded): the atoms, transposed
    gram: Floats  # (atoms, padded): the inner product of each pair


def from_atoms(atoms: Floats) -> Dictionary:
    """A dictionary of the directions of the rows of `atoms`."""
    count, features = atoms.shape
    padded = -(-count // WIDTH) * WIDTH
    dictionary = Dictionary(
        np.array(atoms, order="C"), aligned((features, padded)), aligned((count, padded))
    )
    _settle_all(dictionary)
    return dictionary


def directions(points: Floats) -> Floats:
    """Each row at length 1. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("ij,ij->i", points, points))[:, None]
    return points / np.where(lengths > 0, lengths, 1.0)


@jit
def _settle_all(dictionary: Dictionary) -> None:
    for atom in range(len(dictionary.atoms)):
        settle(dictionary, atom)


@step
def settle(dictionary: Dictionary, atom: int) -> None:
    """Restore the layout's invariants after a write to `atoms[atom]`."""
    atoms, columns, gram = dictionary
    normalise(atoms[atom])
    for feature in range(len(columns)):
        columns[feature, atom] = atoms[atom, feature]
    correlate(columns, atoms[atom], gram[atom])
    for other in range(len(atoms)):
        gram[other, atom] = gram[atom, other]


@step
def correlate(columns: Floats, signal: Floats, products: Floats) -> None:
    """The inner product of `signal` with every atom."""
    for start in range(0, len(products), WIDTH):
        total = spread(0.0)
        for feature in range(len(signal)):
            total += load(columns, (feature, start)) * spread(signal[feature])
        store(products, (start,), total)


@step
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for feature in range(len(a)):
        total += a[feature] * b[feature]
    return total


@step
def add_multiple(target: Floats, factor: float, vector: Floats) -> None:
    for feature in range(len(target)):
        target[feature] += factor * vector[feature]


@step
def assign(target: Floats, factor: float, vector: Floats) -> None:
    for feature in range(len(target)):
        target[feature] = factor * vector[feature]


@step
def normalise(vector: Floats) -> None:
    length = np.sqrt(dot(vector, vector))
    assign(vector, 1 / length if length > 0 else 0.0, vector)
