import io

import numpy as np
import polars as pl
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from eddyline import cluster
from eddyline.cli.app import main
from eddyline.explore.algorithms import ALGORITHMS

X, TRUTH = make_blobs(300, centers=[(30, 0), (-15, 26), (-15, -26)], random_state=0)
TABLE = pl.DataFrame({"x": X[:, 0], "y": X[:, 1]})


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the command beside blobs.csv, and gives its exit code, output and diagnostics."""
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("blobs.csv")

    def run(arguments):
        monkeypatch.setattr("sys.argv", ["eddyline", "cluster", *arguments.split()])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return run


def labels_in(output):
    return pl.read_csv(io.StringIO(output))["label"].to_numpy()


def test_every_clusterer_has_a_name_in_the_help(run):
    assert sorted(cls.__name__ for cls in ALGORITHMS.values()) == sorted(cluster.__all__)
    assert all(name in run("--help")[1] for name in ALGORITHMS)


@pytest.mark.parametrize("name", ALGORITHMS)
def test_the_labels_are_those_of_the_class(run, name):
    code, output, _ = run(f"blobs.csv --algorithm {name}")
    assert code == 0
    assert labels_in(output).tolist() == ALGORITHMS[name]().fit_predict(X).tolist()


def test_parameters_are_set_and_labels_go_to_a_file(run):
    assert run("blobs.csv -a k-means --set n_clusters=5 -o labels.parquet")[:2] == (0, "")
    written = pl.read_parquet("labels.parquet")
    assert written["row"].to_list() == list(range(300))
    assert written["label"].n_unique() == 5


def write_arff(path):
    header = "% blobs\n@relation r\n@attribute x real\n@attribute y numeric\n"
    rows = TABLE.with_columns(pl.Series(TRUTH)).write_csv(include_header=False)
    path.write_text(f"{header}@attribute class {{0,1,2}}\n@data\n{rows}")


WRITERS = {
    "blobs.arff": write_arff,
    "blobs.npy": lambda path: np.save(path, X),
    "blobs.npz": lambda path: np.savez(path, X=X, y=TRUTH),
    "spaced.txt": lambda path: np.savetxt(path, X),
    "spaced.gz": lambda path: np.savetxt(path, X),
    "bare.csv": lambda path: np.savetxt(path, X, delimiter=","),
    "blobs.parquet": TABLE.write_parquet,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_form_of_file_gives_the_same_labels(run, name, tmp_path):
    WRITERS[name](tmp_path / name)
    assert run(f"{name} -a dbscan")[1] == run("blobs.csv -a dbscan")[1] != ""


def test_labels_identifiers_and_constants_are_not_features(run):
    wrong = np.arange(300) % 2 * 1000
    names = [f"case {number}" for number in range(300)]
    extra = {"id": wrong, "label": TRUTH, "name": names, "site": ["a"] * 300, "odd": wrong}
    TABLE.hstack(pl.DataFrame(extra)).write_csv("wide.csv")
    _, output, notes = run("wide.csv -a kmeans --ignore odd")
    assert output == run("blobs.csv -a kmeans")[1]
    assert "identifiers: id, name" in notes
    assert "Rand index against label: 1.000" in notes


def test_a_column_in_large_units_does_not_drown_the_others(run):
    noise = np.random.default_rng(0).normal(0, 1e6, 300)
    TABLE.with_columns(weight=noise).write_csv("units.csv")
    command = "units.csv -a kmeans --set n_clusters=3"
    assert adjusted_rand_score(TRUTH, labels_in(run(command)[1])) == 1
    assert adjusted_rand_score(TRUTH, labels_in(run(f"{command} --no-scale")[1])) < 0.1


def test_one_huge_value_does_not_flatten_its_column(run):
    sizes = np.append(10.0 ** (3 * TRUTH[:-1]), 1e9)
    pl.DataFrame({"bytes": sizes}).write_csv("sizes.csv")
    labels = labels_in(run("sizes.csv -a dbscan --scale --set eps=0.1")[1])
    assert adjusted_rand_score(TRUTH[:-1], labels[:-1]) == 1


def test_categories_count_and_gaps_are_filled(run):
    sizes = [None, *np.random.default_rng(0).normal(size=299)]
    protocols = np.array(["tcp", "udp", "icmp"])[TRUTH]
    pl.DataFrame({"size": sizes, "proto": protocols}).write_csv("mixed.csv")
    _, output, notes = run("mixed.csv -a kmeans --set n_clusters=3")
    assert adjusted_rand_score(TRUTH, labels_in(output)) == 1
    assert "median: size" in notes
    assert "proto == 'udp'" in run("mixed.csv -a clique")[2]


def test_a_rejected_line_is_reported(run, tmp_path):
    (tmp_path / "torn.csv").write_text(TABLE.write_csv() + "1,2,3\n")
    _, output, notes = run("torn.csv -a kmeans")
    assert len(labels_in(output)) == 300
    assert "1 rejected" in notes


@pytest.mark.parametrize("columns", [1, 2, 5])
def test_the_picture_gives_each_cluster_a_colour(run, columns):
    np.save("points.npy", np.outer(TRUTH, np.ones(5))[:, :columns] * 500 + X[:, :1])
    assert run("points.npy -a kmeans --set n_clusters=3 --plot picture.png")[0] == 0
    pixels = imread("picture.png")[..., :3]
    areas = [np.isclose(pixels, to_rgb(f"C{n}"), atol=0.01).all(axis=2).sum() for n in range(4)]
    assert min(areas[:3]) > 130  # a key in the legend has about 100
    assert areas[3] == 0


def test_density_peaks_draws_its_decision_graph(run, tmp_path):
    TABLE.rename({"x": "$\\cost$"}).write_csv("odd.csv")
    assert run("odd.csv -a DensityPeaks --plot picture.svg")[0] == 0
    assert "Decision graph" in (tmp_path / "picture.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("blobs.csv -a ward", "choose from dbscan"),
        ("blobs.csv -a dbscan --set radius=1", "eps"),
        ("blobs.csv -a dbscan --set eps", "NAME=VALUE"),
        ("blobs.csv -a dbscan --set eps=wide", "eps"),
        ("blobs.csv -a dbscan --ignore z", "no column 'z'"),
        ("blobs.csv -a dbscan --ignore x --ignore y", "no column is left"),
        ("blobs.csv -a dbscan -o blobs.csv", "overwrite"),
        ("blobs.csv -a dbscan --plot picture.doc", ".png"),
        ("blobs.csv -a dbscan --plot nowhere/picture.png", "folder"),
        ("absent.npy -a dbscan", "No such file"),
        ("cube.npy -a dbscan", "shape (2, 2, 2)"),
        ("objects.npy -a dbscan", "pickle"),
        ("endless.npy -a dbscan", "column_1 is inf in row 1"),
        ("prose.arff -a dbscan", "prose.arff"),
        ("prose.npz -a dbscan", "prose.npz"),
        ("prose.txt -a dbscan", "nor a table"),
    ],
)
def test_what_cannot_be_used_is_explained(run, tmp_path, arguments, message):
    np.save("cube.npy", np.ones((2, 2, 2)))
    np.save("objects.npy", np.array([{}]))
    np.save("endless.npy", [0, np.inf])
    for suffix in ("arff", "npz", "txt"):
        (tmp_path / f"prose.{suffix}").write_text("not a table\nat all\n")
    code, output, notes = run(arguments)
    assert (code, output) == (2, "")
    assert message in notes
