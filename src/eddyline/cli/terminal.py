"""Progress and diagnostics, on standard error."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import polars as pl
from rich import progress
from rich.console import Console

from eddyline.formats import FlowReader, Ledger, printable

# Logs are hostile, so nothing printed is read as markup.
out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)

_COMPILING = "Compiling for this machine. This happens once, and takes about 20 seconds."
_UNCACHED = (
    "Compiling, which takes half a minute. To do that only once, set NUMBA_CACHE_DIR to a "
    "folder that you can write to."
)


def say(message: str) -> None:
    err.print(printable(message, 2000))


@contextmanager
def announcing_compilation(meanwhile: Callable[[], object] = lambda: None) -> Iterator[None]:
    """`meanwhile` is called as compiling begins, if there is a cache to fill."""
    from numba.core import event

    class Notice(event.Listener):
        given = False

        def on_start(self, started: event.Event) -> None:
            if not self.given:
                self.given = True
                cached = started.data["dispatcher"].stats.cache_path
                say(_COMPILING if cached else _UNCACHED)
                if cached:
                    meanwhile()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Notice()):
        yield


def with_progress(reader: FlowReader, status: Callable[[], str]) -> Iterable[pl.DataFrame]:
    """The reader's batches, under a bar if standard error is a terminal."""
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(
        *columns, console=err, transient=True, disable=not err.is_terminal
    ) as bar:
        task = bar.add_task(status(), total=reader.total_bytes)
        for frame in reader:
            yield frame
            bar.update(task, completed=reader.bytes_read, description=status())


def account_for(ledger: Ledger, done: str) -> None:
    """Say where every line went. `done` is what became of the records."""
    for rejection in ledger.rejections:
        say(f"rejected {rejection}")
    if more := ledger.rejected - len(ledger.rejections):
        say(f"rejected {more:,} more")
    for name, why in ledger.skipped_files.items():
        say(f"skipped {name}: {why}")
    say(
        f"{ledger.records:,} records {done}, {ledger.skipped:,} skipped as not flows, "
        f"{ledger.rejected:,} rejected"
    )
