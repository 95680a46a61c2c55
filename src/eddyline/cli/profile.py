"""eddyline profile"""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Option

from eddyline.cli import options
from eddyline.errors import InputError

if TYPE_CHECKING:
    from eddyline.detect.overview import Overview


def profile(
    state: options.State,
    as_json: Annotated[bool, Option("--json", help="Print the profile as JSON.")] = False,
) -> None:
    """Show what is taken as normal, as rules, and what is on probation."""
    from eddyline.cli.desk import desk_at
    from eddyline.cli.terminal import announcing_compilation, out
    from eddyline.formats import printable

    with desk_at(state) as desk, announcing_compilation():
        if not (overview := desk.overview()):
            raise InputError(f"{state} holds no model: it is warming up, or has only incidents")
        if as_json:
            out.print(json.dumps(overview.to_dict()), soft_wrap=True)
        else:
            for line in _lines(overview):
                out.print(printable(line, 2000), soft_wrap=True)


def _lines(overview: "Overview") -> Iterator[str]:
    from eddyline.detect.incidents.words import counted
    from eddyline.report.wording import percent

    sample = counted(len(overview.model.normal), "trusted record")
    yield f"Normal, from a sample of {sample}. These rules hold {percent(overview.coverage)}."
    for kind in overview.kinds:
        yield f"{percent(kind.share):>7}  {kind.name}"
        for rule in kind.rules:
            ranges = "; ".join(f"{side.column} {side.text}" for side in rule.ranges)
            yield f"{percent(rule.share):>14}  {ranges}"
    if ceilings := overview.ceilings:
        yield from ("", "Ordinary for a host, at most:")
        yield from (f"{most:>7}  {what}" for what, most in ceilings)
    if earned := overview.earned:
        yield from ("", "Micro-clusters trusted since the baseline:")
        yield from (f"{count:>7}  {name}" for name, count in earned.items())
    candidates, total = overview.probation()
    nearest = " The nearest to being trusted, by the share of the term served:" if total else ""
    yield from ("", f"On probation: {counted(total, 'micro-cluster')}.{nearest}")
    for name, origin, reason, served, alerts in candidates:
        yield f"{percent(served):>7}  {', '.join(filter(None, [name, origin]))}"
        yield f"{'':9}{counted(alerts, 'alert')}: {reason}"
