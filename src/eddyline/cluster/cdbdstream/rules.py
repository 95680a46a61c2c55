"""The parameters, checked, in the form that kernels take."""

import math
from typing import Any, NamedTuple

import numpy as np

from eddyline.archive import storable
from eddyline.cluster.settings import require_count, require_number


@storable("cdbdstream-rules")
class Rules(NamedTuple):
    """Times are on the stream's clock: in records, or in the unit of the timestamps."""

    eps: float  # NaN until it has been taken from the data
    max_distance: float
    decay: float
    core: float  # mu
    potential: float  # beta * mu
    negligible: float  # xi * mu
    lifetime: float
    period: float  # between sweeps
    capacity: int


def make_rules(model: Any, timed: bool) -> Rules:
    _check(model)
    unit = 1.0 if timed else float(model.speed)
    decay, mu = float(model.decay), float(model.mu)
    potential, lifetime = float(model.beta) * mu, float(model.lifetime or math.inf)
    # The time in which a micro-cluster that is just potential loses the weight of one record.
    halvings = -math.log1p(-1 / potential) / math.log(2)
    period = float(np.ceil(halvings / decay)) if decay else math.inf
    return Rules(
        eps=float(model.eps or math.nan),
        max_distance=float(model.max_distance or math.inf),
        decay=decay / unit,
        core=mu,
        potential=potential,
        negligible=float(model.xi) * mu,
        lifetime=lifetime * unit,
        period=min(period, lifetime) * unit,
        capacity=int(model.capacity),
    )


def _check(model: Any) -> None:
    for name in ("eps", "lifetime", "max_distance"):
        require_number(name, getattr(model, name), optional=True)
    require_number("decay", model.decay, least=0)
    require_number("speed", model.speed)
    require_number("mu", model.mu)
    require_number("beta", model.beta, most=1)
    require_number("xi", model.xi, least=0, most=model.beta)
    require_count("capacity", model.capacity)
    require_count("init_size", model.init_size, least=0)
    require_count("snapshot_every", model.snapshot_every, optional=True)
    if model.beta * model.mu <= 1:
        raise ValueError(f"beta * mu must exceed 1, not be {model.beta * model.mu:g}.")
    if model.eps is None and model.init_size == 0:
        raise ValueError("Give eps, or an init_size of records from which to take it.")
