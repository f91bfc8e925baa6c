import itertools
import logging
import os
import string

import pytest
from hypothesis import HealthCheck, settings

os.environ["HF_HUB_OFFLINE"] = "1"  # read when transformers is first imported
os.environ.setdefault("OMP_NUM_THREADS", "1")  # tests run side by side, one a core
logging.getLogger("selor.logic.compiling").disabled = True  # whichever test is first compiles

settings.register_profile(
    "selor",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("selor")

COMMON_WORDS = """the a an and or but not no never very so too is was are were be it this that i we
you they he she of to in on at for with about good great nice fine best love loved like friendly
happy fun excellent bad awful poor worst hate hated boring slow rude sad terrible food film movie
story place service staff price time day news secret people will what how why one more""".split()  # noqa: SIM905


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
    transformers = pytest.importorskip("transformers")
    import torch

    signs = string.ascii_lowercase + string.digits
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *COMMON_WORDS, *signs, *".,!?'"]
    pieces = dict.fromkeys([*pieces, *(f"##{sign}" for sign in signs)])
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    config = transformers.BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
    )
    folder = tmp_path_factory.mktemp("tiny_encoder")
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        transformers.BertModel(config).save_pretrained(folder)
    return folder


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
