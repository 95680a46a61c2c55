"""eddyline serve"""

import os
import re
import secrets
import socket
from contextlib import suppress
from typing import Annotated

from typer import Option

from eddyline.cli import options
from eddyline.errors import InputError

_TOKEN = re.compile(r"[\w.~-]{16,}", re.ASCII)  # goes into a link and a header as it is


def serve(
    state: options.State,
    port: Annotated[int, Option(min=0, max=65_535, help="On 127.0.0.1; 0 takes any.")] = 8750,
    config: options.AllowFile = None,
) -> None:
    """Triage incidents in a browser, while the detector runs or after.

    Prints a link that holds a new token, or the one in EDDYLINE_TOKEN.
    """
    from eddyline.cli.desk import desk_at
    from eddyline.cli.terminal import announcing_compilation, out, say
    from eddyline.report.pages import render
    from eddyline.web import create_server

    token = os.environ.get("EDDYLINE_TOKEN") or secrets.token_urlsafe(24)
    if not _TOKEN.fullmatch(token):
        raise InputError("EDDYLINE_TOKEN must be 16 or more letters, digits, or any of - _ . ~")
    with desk_at(state, config) as desk, _listen(port) as listener:
        with announcing_compilation():  # so that the first page is as quick as the rest
            render("normal", desk=desk)
            desk.allowances()
        say("Serving until Ctrl-C. Whoever has this link can read incidents and give verdicts.")
        out.print(f"http://127.0.0.1:{listener.getsockname()[1]}/#token={token}", soft_wrap=True)
        with suppress(KeyboardInterrupt):
            create_server(desk, token).run([listener])


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"cannot listen on port {port}: {os.strerror(error.errno or 0)}"
        ) from error
