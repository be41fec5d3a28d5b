import os
import uuid

import pytest

import oddwire
from oddwire.kafka.embedded import embedded_broker
from oddwire_training.options import TrainOptions
from oddwire_training.training import train_frame
from tests.support import data
from tests.support.stage import Stage
from tools.kafka_broker import Broker, missing_tools


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"A skip is a failure in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _own_settings(tmp_path_factory):
    """Tests neither read the developer's settings nor touch their card key."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("ODDWIRE_")]:
            patch.delenv(name)
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        yield


def _saved(factory, frame, **options):
    path = factory.mktemp("model") / "model.oddwire"
    train_frame(frame, TrainOptions(network=False, test_share=0, **options)).model.save(path)
    return path


@pytest.fixture(scope="session")
def plain_file(tmp_path_factory):
    """The three detectors, without history."""
    return _saved(tmp_path_factory, data.plain(6000, seed=1), supervised=False)


@pytest.fixture(scope="session")
def card_file(tmp_path_factory):
    """Card history, merchant risk and boosted trees."""
    return _saved(tmp_path_factory, data.history(), label_delay_s=data.LABEL_DELAY_S)


@pytest.fixture(scope="session")
def plain_model(plain_file):
    return oddwire.load(plain_file)


@pytest.fixture(scope="session")
def card_model(card_file):
    return oddwire.load(card_file)


@pytest.fixture(scope="session")
def needs_kafka():
    if missing := missing_tools():
        pytest.skip(missing)


@pytest.fixture(scope="session")
def real_broker(needs_kafka):
    with Broker(properties={"auto.create.topics.enable": "false"}) as broker:
        yield broker


@pytest.fixture(scope="session")
def any_broker(request):
    """The address of real Kafka or, without Java and Maven, of the embedded broker."""
    if missing_tools():
        with embedded_broker() as address:
            yield address
    else:
        yield request.getfixturevalue("real_broker").address


@pytest.fixture
def stage(any_broker, tmp_path):
    with Stage(any_broker, uuid.uuid4().hex[:8], tmp_path) as stage:
        yield stage


@pytest.fixture
def real_stage(real_broker, stage):
    return stage


@pytest.fixture(params=["kafka-python", "librdkafka"])
def client(request):
    return request.param
