from tests.faults import FAULTS, fault_run
from tests.support.sabotage import program


def test_nothing_is_lost_under_each_kind_of_fault(needs_kafka, tmp_path, client):
    differences, seen = fault_run(tmp_path, client, 30_000, FAULTS)
    assert differences == {}
    assert seen["alerts"] > 300 and seen["dead letters"] > 250 and seen["models"] == 2


def test_the_run_fails_when_the_commit_comes_before_the_publish(needs_kafka, tmp_path):
    broken = program("commit_before_publishing")
    differences, _ = fault_run(tmp_path, "librdkafka", 20_000, ["kill"] * 2, service=broken)
    assert differences.keys() & {"missing alerts", "missing dead letters", "unequal scores"}
