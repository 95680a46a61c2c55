"""eddyline detect"""

from contextlib import ExitStack

from eddyline.cli import options
from eddyline.errors import InputError


def detect(
    inputs: options.Inputs,
    baseline: options.Baseline = None,
    warmup: options.Warmup = None,
    scores: options.Scores = None,
    incidents: options.Incidents = None,
    ignore: options.Ignore = None,
    home_net: options.HomeNet = None,
    budget: options.Budget = None,
    format: options.Format = None,
    config: options.ConfigFile = None,
) -> None:
    """Score every record of some logs, and list the incidents."""
    from eddyline.cli import detection, terminal
    from eddyline.formats import FlowReader, TableWriter
    from eddyline.formats.writer import require_writable
    from eddyline.run.batch import scores_of
    from eddyline.run.config import load_config

    chosen = load_config(config)
    reader = FlowReader(inputs, format=format, columns=chosen.columns)
    normal = FlowReader(baseline, format=format, columns=chosen.columns) if baseline else None
    sources = [*reader.files, *(normal.files if normal else []), *([config] if config else [])]
    if incidents:
        require_writable(incidents, sources)
        if scores and scores.resolve() == incidents.resolve():
            raise InputError("--scores and --incidents name the same file")
    with terminal.announcing_compilation(), ExitStack() as stack:
        writer = stack.enter_context(TableWriter(scores, sources)) if scores else None
        detector = detection.prepared(
            chosen, normal, warmup=warmup, ignore=ignore, home_net=home_net, budget=budget
        )
        frames = terminal.with_progress(reader, lambda: detection.status(detector))
        for batch in detection.summarised(scores_of(frames, detector), reader, detector):
            if writer:
                writer.write(batch)
        found = detector.incidents()
    if incidents:
        detection.write_incidents(found, incidents)
    detection.show_incidents(found)
