"""The `eddyline` command. Each subcommand imports its heavy parts when it runs."""

import ctypes
import gc
import os
import platform
from typing import Annotated

import typer

from eddyline.cli.cluster import cluster
from eddyline.cli.convert import convert
from eddyline.cli.demo import demo
from eddyline.cli.detect import detect
from eddyline.cli.evaluate import evaluate
from eddyline.cli.feedback import feedback
from eddyline.cli.profile import profile
from eddyline.cli.report import report
from eddyline.cli.serve import serve
from eddyline.errors import InputError

_M_ARENA_MAX = -8

app = typer.Typer(
    help="Find intrusions in network connection logs, with no signatures and no labels.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (demo, detect, report, serve, feedback, profile, evaluate, cluster, convert):
    app.command()(command)


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    if version:
        from importlib import metadata

        typer.echo(f"eddyline {metadata.version('eddyline')}")
        raise typer.Exit


def _tune_process() -> None:
    gc.set_threshold(100_000)  # at the default, collections take a fifth of the start-up
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # more only spin, on matrices this small
    os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1")  # Polars' threads share freed memory
    if platform.libc_ver()[0] == "glibc":  # a heap for each thread would hold 100 MB more
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def main() -> None:
    _tune_process()
    try:
        app()
    except (InputError, OSError) as error:
        from eddyline.formats import printable

        named = isinstance(error, OSError) and error.filename
        message = f"{error.filename}: {error.strerror}" if named else error  # type: ignore[union-attr]
        typer.echo(f"eddyline: {printable(message, 2000)}", err=True)
        raise SystemExit(2) from None
    finally:
        gc.freeze()  # spares the last collection, which would only delay the exit
