"""eddyline cluster"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from eddyline.cli import options
from eddyline.errors import InputError

_ALGORITHMS = "dbscan, cdbdstream, clustream, peaks, clique, kmeans, subspace or ensemble."
_PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
_RULES_SHOWN = 10


def cluster(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A table, log, .arff, .npy or .npz file, or -.")
    ],
    algorithm: Annotated[str, Option("--algorithm", "-a", metavar="NAME", help=_ALGORITHMS)],
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="A parameter, as in n_clusters=3. Repeatable."),
    ] = None,
    ignore: options.Ignore = None,
    scale: Annotated[
        bool | None,
        Option(help="Give each column a range of 1.  [default: if their units seem to differ]"),
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Write the labels as .csv or .parquet."),
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the clusters, as .png, .svg or .pdf.")
    ] = None,
) -> None:
    """Cluster the rows of a table, and print each row's label. -1 is noise."""
    import polars as pl
    from sklearn.metrics import adjusted_rand_score

    from eddyline.cli.terminal import account_for, announcing_compilation, say
    from eddyline.explore import algorithms
    from eddyline.explore.features import prepare
    from eddyline.explore.tables import read_table
    from eddyline.flow import is_label
    from eddyline.formats.writer import TableWriter, require_writable

    model = algorithms.make(algorithm, settings or [])
    table, ledger = read_table(file)
    writer = TableWriter(output, [file]) if output else None
    if plot:
        require_writable(plot, [file])
        if plot.suffix.lower() not in _PICTURES:
            raise InputError(f"{plot}: the picture's name must end in {', '.join(_PICTURES)}")
    if ledger.rejected or ledger.skipped or ledger.skipped_files:
        account_for(ledger, "read and numbered from 0")
    features = prepare(table, ignore or [], scale)
    for note in features.notes:
        say(note)
    with announcing_compilation():
        algorithms.fit(model, features)

    labels = pl.Series("label", model.labels_)
    found = labels.filter(labels >= 0).n_unique()
    summary = f"{found:,} cluster{'s' * (found != 1)} in {len(labels):,} rows"
    say(f"{summary}, of which {(labels < 0).sum():,} are noise")
    for label, rule in enumerate(getattr(model, "clusters_", [])[:_RULES_SHOWN]):
        say(f"{label}: {rule.describe()}")
    for name in filter(is_label, table.columns):
        truth = table[name].cast(pl.String).fill_null("").rank("dense")
        say(f"adjusted Rand index against {name}: {adjusted_rand_score(truth, labels):.3f}")

    rows = labels.to_frame().with_row_index("row")
    if writer:
        with writer:
            writer.write(rows)
    else:
        sys.stdout.write(rows.write_csv())
    if plot:
        from eddyline.explore.plot import draw

        draw(model, features, f"{type(model).__name__} on {file.name}: {summary}", plot)
