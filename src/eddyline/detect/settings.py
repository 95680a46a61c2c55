"""What a user can choose. Everything else comes from the data."""

from dataclasses import dataclass
from numbers import Integral, Real

from eddyline.archive import storable
from eddyline.detect.context.addresses import parse_networks
from eddyline.detect.feedback.allow import AllowRule
from eddyline.errors import InputError

MEMBERS = ("profile", "dbscan", "subspace", "kmeans", "peaks", "clique")
LONGEST_WARMUP = 1_000_000


@storable("settings")
@dataclass(frozen=True)
class Settings:
    warmup: int = 5000  # records held to learn from, when there is no baseline
    ignore: tuple[str, ...] = ()  # columns that are not features
    home_net: tuple[str, ...] = ()  # CIDR ranges that are inside; by default the private ones
    budget: int = 20  # new incidents a day
    allow: tuple[AllowRule, ...] = ()  # or tables of their fields
    members: tuple[str, ...] = MEMBERS[:4]
    theta: float = 0.01  # a member votes against a cluster with less of the trusted weight
    lambda_: int | None = None  # an alert needs more votes; by default 1, or 0 for one member

    def __post_init__(self) -> None:
        for name in ("ignore", "home_net", "members"):
            object.__setattr__(self, name, _names(name, getattr(self, name)))
        if not isinstance(self.allow, tuple | list):
            raise InputError("allow must be a list of rules, which in TOML is [[allow]]")
        object.__setattr__(self, "allow", tuple(map(AllowRule.parse, self.allow)))
        parse_networks(self.home_net)
        if not self.members or not set(self.members) <= set(MEMBERS):
            raise InputError(f"members must be some of {', '.join(MEMBERS)}, not {self.members}")
        _require("warmup", self.warmup, Integral, 1, LONGEST_WARMUP)
        _require("budget", self.budget, Integral, 1, 100_000)
        _require("theta", self.theta, Real, 0, 1)
        _require("lambda", self.tolerated, Integral, 0, len(self.members) - 1)

    @property
    def tolerated(self) -> int:
        """The most votes that a record can have without an alert."""
        return min(1, len(self.members) - 1) if self.lambda_ is None else self.lambda_


def _names(setting: str, value: object) -> tuple[str, ...]:
    names = (value,) if isinstance(value, str) else value
    if not isinstance(names, tuple | list | set) or not all(isinstance(n, str) for n in names):
        raise InputError(f"{setting} must be a list of strings, not {value!r}")
    return tuple(dict.fromkeys(sorted(names) if isinstance(names, set) else names))


def _require(setting: str, value: object, kind: type, least: int, most: int) -> None:
    if isinstance(value, bool) or not isinstance(value, kind) or not least <= value <= most:  # type: ignore[operator]
        what = "a whole number" if kind is Integral else "a number"
        raise InputError(f"{setting} must be {what} from {least} to {most:,}, not {value!r}")
