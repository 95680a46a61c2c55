"""The work of `eddyline detect`: one plain pass, or the loop that keeps state."""

import dataclasses
import signal
import threading
from collections.abc import Generator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from eddyline.cli import detection, terminal
from eddyline.cli.compiling import compiling_on_two_cores
from eddyline.cli.terminal import say
from eddyline.detect.detector import Detector
from eddyline.detect.feedback.verdict import dismissed_by
from eddyline.detect.incidents.incident import Incident
from eddyline.detect.incidents.words import counted
from eddyline.errors import InputError
from eddyline.formats import FlowReader, TableWriter
from eddyline.formats.writer import require_writable
from eddyline.run.config import Config, load_config
from eddyline.run.inputs import is_topic, open_source
from eddyline.run.loop import Loop
from eddyline.run.overwriting import require_apart
from eddyline.run.scores import ScoreFile
from eddyline.run.state import News, State, resumed
from eddyline.store import Store

_CHUNK = 4 << 20  # bytes; the detector sets the pace, so larger ones would only hold memory


class Found(NamedTuple):
    incidents: list[Incident]
    dismissed: set[str]  # the ids of those marked benign
    undelivered: dict[str, int]  # by output


class Job(NamedTuple):
    inputs: list[str]
    format: str | None
    baseline: Path | None
    scores: Path | None
    incidents: Path | None
    state: Path | None
    follow: bool


def run(job: Job, config_file: Path | None, metrics: str | None, **options: Any) -> None:
    config = detection.overridden(load_config(config_file), **options)
    config = dataclasses.replace(config, metrics=metrics or config.metrics)
    require_apart(_outputs(job, config), job.inputs, job.baseline, config_file)
    live = job.follow or config.outputs or config.metrics or any(map(is_topic, job.inputs))
    with compiling_on_two_cores(), ExitStack() as stack:
        found, dismissed, undelivered = (_loop if job.state or live else _pass)(job, config, stack)
    if job.incidents:
        detection.write_incidents(found, job.incidents)
    detection.show_incidents([incident for incident in found if incident.id not in dismissed])
    if dismissed:
        say(f"Those marked benign are left out; eddyline feedback --state {job.state} lists them")
    for name, count in undelivered.items():
        say(f"output {name} has yet to receive {counted(count, 'incident')}")
    if undelivered and not job.state:
        raise InputError("those deliveries are lost; with --state they would wait for the next run")


def _pass(job: Job, config: Config, stack: ExitStack) -> Found:
    reader = FlowReader(job.inputs, format=job.format, columns=config.columns, chunk_size=_CHUNK)
    writer = job.scores and stack.enter_context(TableWriter(job.scores, reader.files))
    if job.incidents:
        require_writable(job.incidents, reader.files)
    detector = _new_detector(job, config)
    frames = terminal.with_progress(reader, lambda: detection.status(detector))
    for batch in detection.summarised(detector.process_all(frames), reader, detector):
        if writer:
            writer.write(batch)
    return Found(detector.incidents(), set(), {})


def _loop(job: Job, config: Config, stack: ExitStack) -> Found:
    """With no --state, the folder is one that lasts as long as the run."""
    stop = stack.enter_context(_stopping_on_signals())
    folder = job.state or Path(stack.enter_context(TemporaryDirectory(prefix="eddyline-")))
    store = stack.enter_context(Store(folder, create=True))
    store.claim()
    detector = resumed(store, config.settings)
    position, ours = store.note("position") or {}, [*store.files, *_outputs(job, config)]
    source = open_source(
        job.inputs, job.format, config, position, say, follow=job.follow, ours=ours
    )
    if detector:
        unused = "; --baseline is for a new state only" if job.baseline else ""
        say(f"Resuming after {detector.rows + detector.held:,} records{unused}")
    detector = detector or _new_detector(job, config)
    writer: ScoreFile | TableWriter | None = None

    def notes() -> dict[str, object]:
        marked = {"scores": writer.mark()} if isinstance(writer, ScoreFile) else {}
        return marked | {"position": position | source.position()}

    def on_commit(news: News) -> None:
        if job.follow:
            detection.announce(news.opened)
            if job.incidents and (news.changed or not job.incidents.exists()):
                detection.write_incidents(_stored(store), job.incidents)

    if job.follow:
        source.ledger.on_reject = detection.now_and_then("rejected")
    loop = Loop(source, State(store, detector, config), config, notes, say, on_commit)
    if config.metrics:
        from eddyline.run.metrics import serving_metrics

        say(f"Metrics are at {stack.enter_context(serving_metrics(config.metrics, loop))}")
    if job.scores and job.state:
        writer = ScoreFile(job.scores, store.note("scores"), detector.rows)
        stack.enter_context(closing(writer))
    elif job.scores:
        writer = stack.enter_context(TableWriter(job.scores))
    batches = detection.narrated(loop.scores(stop, finish=not job.state), detector)
    for batch in detection.summarised(batches, source, detector):
        if writer:
            writer.write(batch)
    return Found(_stored(store), dismissed_by(store.verdicts.all()), store.outbox.waiting())


def _new_detector(job: Job, config: Config) -> Detector:
    read = partial(FlowReader, format=job.format, columns=config.columns)
    return detection.prepared(config, read(job.baseline) if job.baseline else None)


def _stored(store: Store) -> list[Incident]:
    found = [stored.incident for stored in store.incidents.find()]
    return sorted(found, key=lambda incident: (-incident.severity, incident.first_row))


def _outputs(job: Job, config: Config) -> list[Path]:
    files = [output.file for output in config.outputs]
    return [path for path in (job.scores, job.incidents, *files) if path]


@contextmanager
def _stopping_on_signals() -> Generator[threading.Event, None, None]:
    """The first Ctrl-C or SIGTERM asks for a commit and a clean end. A second kills at once."""
    stop = threading.Event()

    def ask(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)

    before = {number: signal.signal(number, ask) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
