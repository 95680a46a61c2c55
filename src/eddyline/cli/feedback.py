"""eddyline feedback"""

import re
import time
from datetime import UTC, datetime
from typing import Annotated, Literal

from typer import Argument, Option

from eddyline.cli import options
from eddyline.errors import InputError

_UNITS = {"h": 3600, "d": 86_400, "w": 604_800}
_UNDECODED = re.compile(r"[\ud800-\udfff]")  # bytes of an argument, which no page could show


def feedback(
    state: options.State,
    id: Annotated[str | None, Argument(metavar="ID", help="The incident.")] = None,
    verdict: Annotated[
        Literal["benign", "malicious", "undo"] | None, Argument(metavar="VERDICT")
    ] = None,
    all_hosts: Annotated[
        bool, Option("--all-hosts", help="Benign from any host, not only the incident's.")
    ] = False,
    reason: Annotated[str, Option(help="Kept with the verdict.")] = "",
    expires: Annotated[
        str | None, Option(metavar="WHEN", help="Such as 12h, 30d, 2w, or a date: 2030-01-31.")
    ] = None,
    relearn: Annotated[
        bool, Option("--relearn", help="Learn normal again from the next records. Keeps verdicts.")
    ] = False,
) -> None:
    """Give or undo a verdict on an incident. With no ID, list the verdicts.

    Benign silences traffic like the incident's. Malicious keeps it from ever being trusted. A
    running detector takes a verdict up within seconds.
    """
    from eddyline.cli.terminal import out
    from eddyline.detect.feedback.verdict import Verdict
    from eddyline.formats import printable
    from eddyline.report import wording
    from eddyline.store import Store

    if _UNDECODED.search(f"{id}{reason}"):
        raise InputError("the id and the reason must be valid text in this terminal's encoding")
    if id is not None and verdict is None:
        raise InputError("after the incident's id, say benign, malicious or undo")
    if (all_hosts or reason or expires) and verdict in (None, "undo"):
        raise InputError("--all-hosts, --reason and --expires go with benign or malicious")
    with Store(state) as store:
        lines = []
        if id is None or verdict is None:
            listed = [] if relearn else store.verdicts.all()
            lines += [f"{given.incident}: {given.kind} {wording.terms(given)}" for given in listed]
        elif verdict == "undo":
            if not store.verdicts.undo(id):
                raise InputError(f"there is no verdict on {id!r} to undo")
            lines += [f"{id}: the verdict is undone"]
        elif stored := store.incidents.get(id):
            until = None if expires is None else _time(expires)
            store.verdicts.put(
                given := Verdict.on(stored.incident, verdict, all_hosts, reason, until)
            )
            lines += [stored.incident.summary, f"{id}: {verdict} {wording.terms(given)}"]
        else:
            raise InputError(f"there is no incident {id!r} in {state}")
        if relearn:
            store.ask_to_relearn()
            lines += ["The detector will learn normal again, from the next records that it reads."]
    for line in lines or ["No verdicts."]:
        out.print(printable(line, 2000), soft_wrap=True)


def _time(text: str) -> float:
    """A span counts from now. A date or time with no zone is UTC."""
    if span := re.fullmatch(r"([0-9]{1,5})([hdw])", text):
        return time.time() + int(span[1]) * _UNITS[span[2]]
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"--expires takes 12h, 30d, 2w or 2030-01-31, not {text!r}") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
