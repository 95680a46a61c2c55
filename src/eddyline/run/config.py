"""The TOML file given with --config."""

import dataclasses
import difflib
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from eddyline.detect.settings import Settings
from eddyline.errors import InputError
from eddyline.formats import printable

KAFKA = "kafka://"

_SETTINGS = {field.name.rstrip("_"): field.name for field in dataclasses.fields(Settings)}
_DURATIONS = ("retention_days", "checkpoint_seconds", "silence_seconds")
_ADDRESS = re.compile(r"(https?|kafka)://[-\w.:,\[\]]+([/?][!-~]*)?", re.ASCII)
_HEADER_NAME = re.compile(r"[-\w!#$%&'*+.^`|~]+", re.ASCII)


@dataclass(frozen=True)
class Output:
    name: str  # which is all that the state and the messages know of it
    to: str = field(repr=False)
    schema: str = "eddyline"
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    kafka: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def file(self) -> Path | None:
        return None if "://" in self.to else Path(self.to)


@dataclass(frozen=True)
class Config:
    settings: dict[str, Any] = field(default_factory=dict)  # for `Detector`
    columns: dict[str, str] | None = None  # flow field -> the table's column
    kafka: dict[str, Any] = field(default_factory=dict, repr=False)  # for librdkafka
    outputs: tuple[Output, ...] = ()
    metrics: str | None = None  # [HOST:]PORT
    retention_days: float = 90
    checkpoint_seconds: float = 60
    silence_seconds: float = 300


def load_config(path: Path | None) -> Config:
    if path is None:
        return Config()
    try:
        return _checked(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError as error:
        raise InputError(f"{printable(path)}: a TOML file must be saved as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError, InputError) as error:
        raise InputError(f"{printable(path)}: {error}") from error


def _require_known(table: Mapping[str, Any], known: Collection[str], where: str = "") -> None:
    for key in table:
        if key not in known:
            likely = difflib.get_close_matches(key.lower(), known, 1)
            hint = f"did you mean {likely[0]!r}?" if likely else f"the keys are {', '.join(known)}"
            raise InputError(f"unknown key {key!r}{where}; {hint}")


def _checked(table: dict[str, Any]) -> Config:
    _require_known(table, [*_SETTINGS, "columns", "kafka", "outputs", "metrics", *_DURATIONS])
    settings = {name: table[key] for key, name in _SETTINGS.items() if key in table}
    Settings(**settings)
    columns = _texts(table, "columns", 'src_ip = "Source address"')
    kafka = dict(_dotted(_table(table, "kafka")))
    outputs = tuple(_output(name, table["outputs"], kafka) for name in _table(table, "outputs"))
    durations = {key: table[key] for key in _DURATIONS if key in table}
    for key, value in durations.items():
        if type(value) not in (int, float) or not value > 0:
            raise InputError(f"{key} must be a positive number, not {value!r}")
    metrics = str(table["metrics"]) if "metrics" in table else None
    return Config(settings, columns or None, kafka, outputs, metrics, **durations)


def _output(name: str, outputs: dict[str, Any], kafka: dict[str, Any]) -> Output:
    table, where = _table(outputs, name), f" in [outputs.{name}]"
    _require_known(table, ["to", "schema", "headers", "kafka"], where)
    if not isinstance(to := table.get("to"), str) or not _is_target(to):
        raise InputError(
            f"'to'{where} must be a file, or an http://, https:// or kafka:// address "
            "in ASCII, with no user name in it"
        )
    if (schema := table.get("schema", "eddyline")) not in ("eddyline", "ecs"):
        raise InputError(f'schema{where} must be "eddyline" or "ecs", not {schema!r}')
    headers = _texts(table, "headers", 'Authorization = "Bearer ..."')
    for header, value in headers.items():  # a value is not shown: it may be a secret
        if not (_HEADER_NAME.fullmatch(header) and value.isascii() and value.isprintable()):
            raise InputError(
                f"the header {header!r}{where} must be one line of ASCII, with a plain name"
            )
    if "kafka" in table:
        kafka = dict(_dotted(_table(table, "kafka")))
    return Output(name, to, schema, headers, kafka)


def _is_target(to: str) -> bool:
    if "://" not in to:
        return bool(to) and to.isprintable()
    if not _ADDRESS.fullmatch(to):
        return False
    try:
        return to.startswith(KAFKA) or bool((url := urlsplit(to)).hostname and url.port != 0)
    except ValueError:
        return False


def _table(parent: dict[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(table := parent.get(key, {}), dict):
        raise InputError(f"{key!r} must be a table")
    return table


def _texts(parent: dict[str, Any], key: str, example: str) -> dict[str, str]:
    table = parent.get(key, {})
    if not isinstance(table, dict) or not all(isinstance(v, str) for v in table.values()):
        raise InputError(f"[{key}] takes lines such as {example}")
    return table


def _dotted(table: dict[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads an unquoted `sasl.username` as a table in a table."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{above}{key}.")
        else:
            yield above + key, value
