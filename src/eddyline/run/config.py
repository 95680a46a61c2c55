"""The TOML file given with --config."""

import dataclasses
import difflib
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from eddyline.detect.settings import Settings
from eddyline.errors import InputError
from eddyline.formats import printable

_SETTINGS = {field.name.rstrip("_"): field.name for field in dataclasses.fields(Settings)}


@dataclasses.dataclass(frozen=True)
class Config:
    settings: dict[str, Any] = dataclasses.field(default_factory=dict)  # for `Detector`
    columns: dict[str, str] | None = None  # flow field -> the table's column


def load_config(path: Path | None) -> Config:
    if path is None:
        return Config()
    try:
        return _checked(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError as error:
        raise InputError(f"{printable(path)}: a TOML file must be saved as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError, InputError) as error:
        raise InputError(f"{printable(path)}: {error}") from error


def require_known(table: Mapping[str, Any], known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            likely = difflib.get_close_matches(key.lower(), known, 1)
            hint = f"did you mean {likely[0]!r}?" if likely else f"the keys are {', '.join(known)}"
            raise InputError(f"unknown key {key!r}; {hint}")


def _checked(table: dict[str, Any]) -> Config:
    require_known(table, [*_SETTINGS, "columns"])
    settings = {name: table[key] for key, name in _SETTINGS.items() if key in table}
    Settings(**settings)
    columns = table.get("columns", {})
    if not isinstance(columns, dict) or not all(isinstance(v, str) for v in columns.values()):
        raise InputError('[columns] takes lines such as src_ip = "Source address"')
    return Config(settings, columns or None)
