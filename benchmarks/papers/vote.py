"""Xu and Xu, figures 5 and 6: the vote's detection and false positives against its members'."""

import polars as pl
from matplotlib import pyplot

from benchmarks.papers.setting import four_sets, lines
from eddyline.cluster import IncrementalDBSCAN, LatentSubspace, VotingEnsemble

REPEATS = 10
RADII, CLUSTER_COUNTS = (0.25, 0.5, 1.0), (4, 6, 8)
MAJORITY = 3  # the default lambda for six members
RATES = ["detection rate", "false-positive rate"]
THETAS = (200, 1000)  # the class's default of 2%, and the number of attacks in a set


def run(data):
    trials = pl.DataFrame(
        {"theta": theta, "set": number, **result}
        for theta in THETAS
        for number, (X, attack) in enumerate(four_sets(data), 1)
        for seed in range(REPEATS)
        for result in trial(X, attack, theta, seed)
    )
    return trials.group_by("theta", "method", "setting", "set", maintain_order=True).mean()


def trial(X, attack, theta, seed):
    """Each member by itself, and the vote at every lambda."""
    members = {("DBSCAN", eps): IncrementalDBSCAN(eps, min_samples=10) for eps in RADII}
    members |= {("subspace", m): LatentSubspace(m, random_state=seed) for m in CLUSTER_COUNTS}
    ballots = VotingEnsemble(list(members.values()), theta=theta).fit(X).ballots(X)
    verdicts = {("vote", lambda_): ballots.sum(axis=1) > lambda_ for lambda_ in range(len(members))}
    verdicts |= zip(members, ballots.T, strict=True)
    for (method, setting), flagged in verdicts.items():
        rates = zip(RATES, (flagged[attack].mean(), flagged[~attack].mean()), strict=True)
        yield {"method": method, "setting": float(setting), **dict(rates)}


def draw(results):
    """By set as in the paper, with a majority vote and the mean member; then every setting."""
    figure, grid = pyplot.subplots(len(THETAS), 3, figsize=(12, 6))
    for theta, (*by_set, trade) in zip(THETAS, grid, strict=True):
        rows = results.filter(theta=theta)
        usual = rows.filter((pl.col("method") != "vote") | (pl.col("setting") == MAJORITY))
        means = usual.group_by("method", "set", maintain_order=True).mean()
        for axes, rate in zip(by_set, RATES, strict=True):
            lines(axes, means, "set", rate, "method")
            axes.set(title=f"{rate}, theta = {theta:,}", xticks=[1, 2, 3, 4], ylim=0)

        settings = rows.group_by("method", "setting", maintain_order=True).mean()
        lines(trade, settings, RATES[1], RATES[0], "method")
        trade.set_title("detection rate, every setting")
    figure.legend(handles=grid[0, 0].lines, loc="outside right center")
    return figure
