"""python -m benchmarks.papers DATA [NAME...]: rerun the experiments of Xu and Xu (2017) and of
Fu, Chen, Chun and Nian (2018) on KDD Cup 99, print their tables and draw their figures."""

import argparse
import io
from pathlib import Path

import polars as pl
from matplotlib import pyplot
from PIL import Image
from threadpoolctl import threadpool_limits

from benchmarks.papers import dbscan, stream, subspace, vote

EXPERIMENTS = {"subspace": subspace, "dbscan": dbscan, "vote": vote, "stream": stream}
STYLE = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "figure.constrained_layout.use": True,
    "legend.frameon": False,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(EXPERIMENTS)}; all by default")
    parser.add_argument("--figures", type=Path, default=Path(__file__).parents[2] / "docs/figures")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(EXPERIMENTS):
        parser.error(f"no experiment named {', '.join(unknown)}")

    arguments.figures.mkdir(exist_ok=True)
    pyplot.rcParams.update(STYLE)
    for name in arguments.names or EXPERIMENTS:
        with threadpool_limits(1):  # idle BLAS threads spin, and that would count as CPU time
            results = EXPERIMENTS[name].run(arguments.data)
        print(f"## {name}\n\n{markdown(results)}\n", flush=True)
        save(EXPERIMENTS[name].draw(results), arguments.figures / f"papers-{name}.png")


def markdown(table):
    style = {"tbl_hide_column_data_types": True, "tbl_hide_dataframe_shape": True}
    sizes = {"tbl_rows": -1, "tbl_cols": -1, "tbl_width_chars": -1, "float_precision": 4}
    with pl.Config(tbl_formatting="MARKDOWN", **style, **sizes):
        return str(table)


def save(figure, path):
    """With a palette, which makes the file a third of the size."""
    figure.savefig(drawn := io.BytesIO(), dpi=90)
    Image.open(drawn).quantize(64).save(path, optimize=True)


if __name__ == "__main__":
    main()
