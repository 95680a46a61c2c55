"""The detector finds the same in the same traffic, whichever tool logged it."""

import pytest
from polars.testing import assert_frame_equal

from benchmarks.logs import WRITERS
from eddyline import Detector, read_flows
from tests.detect.traffic import office

WRITERS = WRITERS | {"parquet": lambda flows, path: flows.write_parquet(path)}


@pytest.fixture(scope="module")
def attacked():
    return office(hosts=60, days=3, seed=21)


def logged(flows, tool, folder):
    WRITERS[tool](flows.drop("label"), folder / "log")
    return read_flows(folder / "log")


def test_two_way_logs_give_identical_scores(attacked, tmp_path):
    flows = attacked[1].head(30_000)
    expected = Detector().process(flows)
    for tool in "zeek-tsv", "zeek-json", "parquet":
        scores = Detector().process(logged(flows, tool, tmp_path))
        assert_frame_equal(scores, expected, check_exact=True)


@pytest.mark.parametrize("tool", ["nfdump-csv", "aws-vpc"])  # with TCP flags, and without
def test_one_way_logs_show_the_same_attacks(attacked, tmp_path, tool):
    generator, flows = attacked
    detector = Detector()
    detector.process(logged(flows, tool, tmp_path))

    def shows(incident, attack):
        hosts = attack.attacker in [None, *incident.src] and attack.victim in [None, *incident.dst]
        return hosts and attack.start - 1 <= incident.first_seen <= attack.end

    incidents, attacks = detector.incidents(), generator.attacks
    assert [a.kind for a in attacks if not any(shows(i, a) for i in incidents)] == []
    false = [i.summary for i in incidents if not any(shows(i, a) for a in attacks)]
    assert len(false) < len(attacks), false
