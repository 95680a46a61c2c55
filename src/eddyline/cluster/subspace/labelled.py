"""Label-consistent training: atoms are dealt out to classes, and codes drawn to their own class.

For a signal y with code x, h is its class as a one-hot vector and q marks that class's atoms. A
transform A should take x to q, and a classifier W should take x to h.
"""

from typing import NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.cluster.subspace.dictionary import Dictionary, directions, from_atoms
from eddyline.cluster.subspace.ksvd import ksvd, seed_atoms
from eddyline.cluster.subspace.pursuit import Codes, encode
from eddyline.kernels.arrays import Floats, Ints

RIDGE = 1e-4  # on the squared entries of A and W, against the mean loss of a signal


class Examples(NamedTuple):
    signals: Floats  # (examples, features): of length 1
    weights: Floats  # (examples,): positive
    classes: Ints  # (examples,): numbered from 0

    def take(self, rows: Ints | slice) -> "Examples":
        return Examples(self.signals[rows], self.weights[rows], self.classes[rows])


@storable("subspace-teacher")
class Teacher(NamedTuple):
    """The loss of a signal is ``|maps @ x - targets[class]|^2 / 2``. The two terms are stacked,
    those of A and q scaled by sqrt(mu) and those of W and h by sqrt(1 - mu)."""

    targets: Floats  # (classes, atoms + classes): q at length 1, then h
    maps: Floats  # (atoms + classes, atoms): A above W


def start(
    examples: Examples,
    n_atoms: int,
    n_nonzero: int,
    mu: float,
    rounds: int,
    random: np.random.Generator,
) -> tuple[Dictionary, Teacher]:
    """One K-SVD dictionary a class, side by side, and the maps by ridge regression."""
    n_classes = examples.classes.max() + 1
    owned = np.arange(n_atoms) * n_classes // n_atoms == np.arange(n_classes)[:, None]
    atoms = np.empty((n_atoms, examples.signals.shape[1]))
    for number, own in enumerate(owned):
        signals, weights, _ = examples.take(np.flatnonzero(examples.classes == number))
        seeds = seed_atoms(signals, weights, own.sum(), random)
        atoms[own] = ksvd(seeds, signals, weights, n_nonzero, rounds).atoms
    dictionary = from_atoms(atoms)

    marks = directions(owned.astype(np.float64))
    targets = np.hstack([np.sqrt(mu) * marks, np.sqrt(1 - mu) * np.eye(n_classes)])
    codes = encode(dictionary, examples.signals, n_nonzero).dense(n_atoms)
    weighted = codes.T * (examples.weights / examples.weights.sum())
    normal = weighted @ codes + RIDGE * np.eye(n_atoms)
    maps = np.linalg.solve(normal, weighted @ targets[examples.classes]).T
    return dictionary, Teacher(targets, maps.copy())


def stacked_ksvd(
    dictionary: Dictionary,
    teacher: Teacher,
    examples: Examples,
    n_nonzero: int,
    label_weight: float,
    rounds: int,
) -> tuple[Dictionary, Teacher]:
    """The batch training: K-SVD on signals with their targets, and atoms with their maps."""
    scale, features = np.sqrt(label_weight), examples.signals.shape[1]
    signals = np.hstack([examples.signals, scale * teacher.targets[examples.classes]])
    atoms = np.hstack([dictionary.atoms, scale * teacher.maps.T])
    atoms = ksvd(atoms, signals, examples.weights, n_nonzero, rounds).atoms
    lengths = np.linalg.norm(atoms[:, :features], axis=1)
    maps = atoms[:, features:].T / np.where(lengths > 0, scale * lengths, np.inf)
    return from_atoms(atoms[:, :features]), teacher._replace(maps=maps.copy())


def descend(
    dictionary: Dictionary, teacher: Teacher, batch: Examples, n_nonzero: int, rate: float
) -> tuple[Dictionary, Teacher]:
    """The incremental training: one gradient step on a mini-batch."""
    codes = encode(dictionary, batch.signals, n_nonzero)
    of_atoms, of_maps = gradients(dictionary, teacher, batch, codes)
    # Near-parallel atoms give codes, and so gradients, of any size. A step is at most the rate.
    of_atoms /= max(1.0, float(np.linalg.norm(of_atoms)))
    of_maps /= max(1.0, float(np.linalg.norm(of_maps)))
    moved = from_atoms(dictionary.atoms - rate * of_atoms)
    return moved, teacher._replace(maps=teacher.maps - rate * of_maps)


def gradients(
    dictionary: Dictionary, teacher: Teacher, batch: Examples, codes: Codes
) -> tuple[Floats, Floats]:
    """Of the batch's mean loss plus the ridge, for the atoms and for the maps.

    On a fixed support S, x is the least-squares fit to y. So with g the loss's gradient in x, and
    ``phi_S = (D_S' D_S)^-1 g_S``, the gradient in D is ``(y - Dx) phi' - D phi x'``.
    """
    atoms, support = dictionary.atoms, codes.support
    x = codes.dense(len(atoms))
    misses = x @ teacher.maps.T - teacher.targets[batch.classes]
    misses *= (batch.weights / batch.weights.sum())[:, None]

    chosen = codes.gains > 0
    g = np.take_along_axis(misses @ teacher.maps, support, axis=1) * chosen
    gram = dictionary.gram[support[:, :, None], support[:, None, :]]
    gram = np.where(chosen[:, :, None] & chosen[:, None, :], gram, np.eye(support.shape[1]))
    on_support = np.linalg.solve(gram, g[..., None]).astype(np.float64)[..., 0]
    phi = codes._replace(coefficients=on_support).dense(len(atoms))

    of_atoms = phi.T @ (batch.signals - x @ atoms) - x.T @ (phi @ atoms)
    return of_atoms, misses.T @ x + RIDGE * teacher.maps
