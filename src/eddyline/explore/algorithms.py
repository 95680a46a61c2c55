"""A clusterer from the words of a command line."""

import ast
from collections.abc import Sequence

import polars.selectors as cs

from eddyline import cluster
from eddyline.cluster.base import Clusterer
from eddyline.errors import InputError
from eddyline.explore.features import Features
from eddyline.flow import plain_name

ALGORITHMS: dict[str, type[Clusterer]] = {
    "dbscan": cluster.IncrementalDBSCAN,
    "cdbdstream": cluster.CDBDStream,
    "clustream": cluster.CluStream,
    "peaks": cluster.DensityPeaks,
    "clique": cluster.Clique,
    "kmeans": cluster.KMeans,
    "subspace": cluster.LatentSubspace,
    "ensemble": cluster.VotingEnsemble,
}


def make(name: str, settings: Sequence[str]) -> Clusterer:
    """`name` is a short name or a class's, in any spelling. A setting is ``parameter=value``."""
    for short, cls in ALGORITHMS.items():
        if plain_name(name) in (short, plain_name(cls.__name__)):
            break
    else:
        raise InputError(f"no algorithm '{name}'; choose from {', '.join(ALGORITHMS)}")
    known = cls().get_params()
    parameters = {}
    for setting in settings:
        parameter, equals, text = setting.partition("=")
        if not equals or parameter not in known:
            raise InputError(f"cannot set '{setting}': give NAME=VALUE, one of {', '.join(known)}")
        parameters[parameter] = _value(text)
    return cls(**parameters)


def fit(model: Clusterer, features: Features) -> None:
    try:
        if isinstance(model, cluster.Clique):  # its rules are in the table's own names and units
            categorical = model.categorical or features.table.select(cs.string()).columns
            model.set_params(categorical=categorical or None).fit(features.table)
        else:
            model.fit(features.points())
    except (ValueError, TypeError) as error:
        raise InputError(f"{type(model).__name__}: {error}") from error


def _value(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return {"none": None, "true": True, "false": False}.get(text, text)
