"""Rendering the templates, so that nothing from a log is ever more than text."""

import base64
import hashlib
from importlib import resources
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from eddyline.detect.incidents.words import counted, number
from eddyline.detect.overview import chart
from eddyline.formats import printable
from eddyline.report import figures, wording
from eddyline.report.snippets import snippets

_LONGEST_TEXT = 20_000
_ASSETS = resources.files("eddyline.report") / "assets"
_STYLE = "".join((_ASSETS / name).read_text("utf-8") for name in ("style.css", "layout.css"))
_SCRIPT = (_ASSETS / "script.js").read_text("utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


# A page may run our one script and use our one style sheet, and nothing else.
POLICY = (
    f"default-src 'none'; script-src {_digest(_SCRIPT)}; style-src {_digest(_STYLE)}; "
    "img-src data:; base-uri 'none'; form-action 'none'"
)


def _shown(value: object) -> object:
    """Control characters are spelled out before escaping, so none can hide or reorder text."""
    if isinstance(value, float):
        return round(value, 2)
    if isinstance(value, str) and not isinstance(value, Markup) and not value.isprintable():
        return printable(value, _LONGEST_TEXT)
    return value


_TEMPLATES = Environment(
    loader=PackageLoader("eddyline.report"),
    autoescape=True,
    finalize=_shown,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {"thousands": "{:,}".format, "counted": counted, "number": number}
_TEMPLATES.globals |= {
    "style": Markup(_STYLE),
    "script": Markup(_SCRIPT),
    "policy": POLICY,
    "chart": chart,
    "figures": figures,
    "snippets": snippets,
    "words": wording,
}


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.html").render(values)
