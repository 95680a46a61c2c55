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
    """What is kept of the signals seen. All sums are weighted, and fade."""

    graph: Floats  # (atoms, atoms): over signals, the product of two atoms' gains over all gains
    strength: Floats  # (atoms,): the sum of each atom's gains
    unexplained: Floats  # (1,): the energy of the residuals since an atom was last replaced
    price: Floats  # (1,): of freeing an atom, when it was last reckoned
    seen: Ints  # (1,): signals


def new_usage(n_atoms: int) -> Usage:
    return Usage(
        np.zeros((n_atoms, n_atoms)),
        np.zeros(n_atoms),
        np.zeros(1),
        np.zeros(1),
        np.zeros(1, np.int64),
    )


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
            _link(usage, pursuit, weights[row])
            if move_atoms:
                _descend(dictionary, usage.strength, pursuit, weights[row])
        usage.seen[0] += 1
        if usage.seen[0] % FADE_EVERY == 0:
            _fade(usage, 0.5 ** (FADE_EVERY / half_life))


@step
def _replace(
    dictionary: Dictionary, usage: Usage, signal: Floats, weight: float, error: float
) -> bool:
    """Once more has gone unexplained than freeing an atom would cost, the signal becomes an atom.

    The worse a signal is coded, the likelier it is to tip the balance.
    """
    graph, strength, unexplained, price, _ = usage
    unexplained[0] += weight * error
    if error <= PARALLEL or unexplained[0] <= price[0]:
        return False
    atom, heir, price[0] = _cheapest_merge(dictionary.gram, strength)
    if unexplained[0] <= price[0]:
        return False

    strength[heir] += strength[atom]
    add_multiple(graph[heir], 1.0, graph[atom])
    for other in range(len(graph)):
        graph[other, heir] += graph[other, atom]
    for other in range(len(graph)):
        graph[atom, other] = graph[other, atom] = 0.0
    assign(dictionary.atoms[atom], 1.0, signal)
    settle(dictionary, atom)
    graph[atom, atom] = weight
    strength[atom] = unexplained[0] / error  # so that it costs no less than the atom it replaced
    unexplained[0] = price[0] = 0.0
    return True


@step
def _cheapest_merge(gram: Floats, strength: Floats) -> tuple[int, int, float]:
    """The atom that another could best stand in for, that other, and the energy it would lose."""
    cheapest, heir, price = 0, 0, np.inf
    for atom in range(len(strength)):
        for other in range(len(strength)):
            loss = strength[atom] * (1 - gram[atom, other] ** 2)
            if loss < price and other != atom:
                cheapest, heir, price = atom, other, loss
    return cheapest, heir, price


@step
def _link(usage: Usage, pursuit: Pursuit, weight: float) -> None:
    support, gains = pursuit.support, pursuit.gains
    total = 0.0
    for place in range(len(support)):
        total += gains[place]
    if total > 0:
        for a in range(len(support)):
            usage.strength[support[a]] += weight * gains[a]
            for b in range(len(support)):
                usage.graph[support[a], support[b]] += weight * (gains[a] * gains[b] / total)


@step
def _descend(dictionary: Dictionary, strength: Floats, pursuit: Pursuit, weight: float) -> None:
    """A gradient step on the signal's squared residual. As in a running mean, the stronger an
    atom is the less it moves; and no coefficient is so large as to make it overshoot."""
    for place in range(len(pursuit.support)):
        atom, coefficient = pursuit.support[place], pursuit.coefficients[place]
        if coefficient != 0:
            rate = weight / (weight * (1 + coefficient**2) + strength[atom])
            add_multiple(dictionary.atoms[atom], rate * coefficient, pursuit.residual)
            settle(dictionary, atom)


@step
def _fade(usage: Usage, factor: float) -> None:
    usage.unexplained[0] *= factor
    usage.price[0] = 0.0
    assign(usage.strength, factor, usage.strength)
    for atom in range(len(usage.graph)):
        assign(usage.graph[atom], factor, usage.graph[atom])
