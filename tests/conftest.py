import itertools
import logging
import os

import pytest
from hypothesis import HealthCheck, settings

os.environ["HF_HUB_OFFLINE"] = "1"  # read when transformers is first imported
os.environ.setdefault("OMP_NUM_THREADS", "1")  # tests run side by side, one a core
logging.getLogger("selor.rules.compiling").disabled = True  # whichever test is first compiles

settings.register_profile(
    "selor",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("selor")


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a CUDA device, and skips without one")
    config.addinivalue_line("markers", "slow: runs in `make test-all`, but not in `make test`")


def pytest_collection_modifyitems(items):
    """The longest files start first, so that no core waits for them at the end."""
    longest = ("test_end_to_end", "test_resume", "test_reruns", "test_guarantees")
    items.sort(key=lambda item: item.path.stem not in longest)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """With SELOR_NO_SKIPS, a test may lack only what cannot be installed: a GPU, or sample data."""
    report = yield
    if report.skipped and "SELOR_NO_SKIPS" in os.environ and not hasattr(report, "wasxfail"):
        reason = str(report.longrepr)
        if not any(cause in reason for cause in ("GPU", "SELOR_DATA_DIR", "SCIPY_ARRAY_API")):
            report.outcome, report.longrepr = "failed", f"It may not be skipped: {reason}"
    return report


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("torch finds no GPU")


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The folder of a random BERT of hidden size 16, which spells out the words it lacks."""
    pytest.importorskip("transformers")
    from tests.fixtures.encoder import save_tiny_encoder

    return save_tiny_encoder(tmp_path_factory.mktemp("tiny_encoder"))


@pytest.fixture
def pretend_gpu():
    """`cuda` works during the test, which fails where a real GPU without a network would."""
    from tests.pretend_gpu import PretendGpu

    with PretendGpu().installed() as gpu:
        yield gpu
    assert not gpu.faults


@pytest.fixture
def save(tmp_path):
    """Write text or bytes, unchanged, to a new file."""
    numbers = itertools.count()

    def write(content, suffix=".csv"):
        path = tmp_path / f"table{next(numbers)}{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
