"""Learning a signal at a time, so that the result does not depend on how signals are batched."""

from typing import NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.cluster.subspace.dictionary import Dictionary, add_multiple, assign, settle
from eddyline.cluster.subspace.ksvd import PARALLEL
from eddyline.cluster.subspace.pursuit import Pursuit, pursue
from eddyline.kernels.arrays import Floats, Ints
from eddyline.kernels.jit import jit, step

FADE_EVERY = 64  # signals; fading touches the whole graph


@storable("subspace-usage")
class Usage(NamedTuple):
    """What is kept of the signals seen. A signal's *share* in an atom is the size of its
    coefficient over the sum of those sizes. All sums are weighted, and fade."""

    graph: Floats  # (atoms, atoms): the sum of products of shares
    unexplained: Floats  # (1,): the energy of the residuals since an atom was last replaced
    seen: Ints  # (1,): signals


def new_usage(n_atoms: int) -> Usage:
    return Usage(np.zeros((n_atoms, n_atoms)), np.zeros(1), np.zeros(1, np.int64))


@jit
def learn(
    dictionary: Dictionary,
    usage: Usage,
    signals: Floats,
    weights: Floats,
    pursuit: Pursuit,
    half_life: float,
    move_atoms: bool,
) -> None:
    """Add unit signals to the graph, and with `move_atoms` train the dictionary on them."""
    for row in range(len(signals)):
        error = pursue(dictionary, signals[row], pursuit)
        replaced = move_atoms and _replace(dictionary, usage, signals[row], weights[row], error)
        if not replaced:
            _link(usage.graph, pursuit, weights[row])
            if move_atoms:
                _descend(dictionary, usage.graph, pursuit, weights[row])
        usage.seen[0] += 1
        if usage.seen[0] % FADE_EVERY == 0:
            _fade(usage, 0.5 ** (FADE_EVERY / half_life))


@step
def _replace(
    dictionary: Dictionary, usage: Usage, signal: Floats, weight: float, error: float
) -> bool:
    """Once more has gone unexplained than the weakest atom explains, the signal takes its place.

    A signal is the likelier to tip the balance the worse it is coded. It inherits the debt as its
    strength, or it would be the next to go.
    """
    if error <= PARALLEL:
        return False
    graph, unexplained, _ = usage
    unexplained[0] += weight * error
    weakest = 0
    for atom in range(len(graph)):
        if graph[atom, atom] < graph[weakest, weakest]:
            weakest = atom
    if unexplained[0] <= graph[weakest, weakest]:
        return False
    assign(dictionary.atoms[weakest], 1.0, signal)
    settle(dictionary, weakest)
    for atom in range(len(graph)):
        graph[weakest, atom] = graph[atom, weakest] = 0.0
    graph[weakest, weakest] = max(weight, unexplained[0])
    unexplained[0] = 0.0
    return True


@step
def _link(graph: Floats, pursuit: Pursuit, weight: float) -> None:
    support, coefficients = pursuit.support, pursuit.coefficients
    total = 0.0
    for place in range(len(support)):
        total += abs(coefficients[place])
    if total > 0:
        for a in range(len(support)):
            for b in range(len(support)):
                shares = abs(coefficients[a] * coefficients[b]) / total**2
                graph[support[a], support[b]] += weight * shares


@step
def _descend(dictionary: Dictionary, graph: Floats, pursuit: Pursuit, weight: float) -> None:
    """A gradient step on the signal's squared residual. As in a running mean, an atom's rate is
    the inverse of the weight it has had."""
    for place in range(len(pursuit.support)):
        atom, coefficient = pursuit.support[place], pursuit.coefficients[place]
        if coefficient != 0:
            rate = weight / (weight * (1 + coefficient**2) + graph[atom, atom])
            add_multiple(dictionary.atoms[atom], rate * coefficient, pursuit.residual)
            settle(dictionary, atom)


@step
def _fade(usage: Usage, factor: float) -> None:
    usage.unexplained[0] *= factor
    for atom in range(len(usage.graph)):
        assign(usage.graph[atom], factor, usage.graph[atom])
