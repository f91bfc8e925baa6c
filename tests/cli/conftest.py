import contextlib
import io
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from selor.cli.main import main


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def frame(self):
        assert self.status == 0, self.err
        text, types = io.StringIO(self.out), {"uncited": "str"}
        frame = pd.read_csv(text, dtype=types, keep_default_na=False, na_values=[""])
        return frame.fillna({"uncited": ""})


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(scope="session")
def selor():
    """Run a command in this process."""

    def run(*args, terminal=False):
        out, err = (Terminal(), Terminal()) if terminal else (io.StringIO(), io.StringIO())
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            try:
                status = main([str(arg) for arg in args])
            except SystemExit as stop:
                status = stop.code
        return Result(status, out.getvalue(), err.getvalue())

    return run


@pytest.fixture(scope="session")
def customers():
    """Customers leave if they pay monthly and over 50, or are locked out; 3% do the opposite."""
    rng = np.random.default_rng(0)
    rows = 400
    frame = pd.DataFrame(
        {
            "Customer ID": [f"C{row}" for row in range(rows)],
            "plan": rng.choice(["monthly", "yearly"], rows),
            "fee": rng.choice([10.5, 30.25, 70.5, 1090.75], rows),
            "locked": rng.random(rows) < 0.2,
            "branch": rng.choice(["007", "012", "150"], rows),
            "joined": (pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 999, rows), "D")),
        }
    )
    leaves = ((frame.plan == "monthly") & (frame.fee > 50)) | frame.locked
    return frame.assign(churn=np.where(leaves ^ (rng.random(rows) < 0.03), "leaves", "stays"))


@pytest.fixture(scope="session")
def fitted(selor, customers, tmp_path_factory):
    """The customers' file, their model's folder, and what `fit` printed. Do not change them."""
    folder = tmp_path_factory.mktemp("customers")
    data, model = folder / "customers.csv", folder / "model"
    customers.to_csv(data, index=False)
    result = selor("fit", data, "--target", "CHURN", "--out", model)
    assert result.status == 0, result.err
    return data, model, result


@pytest.fixture
def fit(selor, tmp_path):
    """Save a frame and fit its column y, without scores. Gives the model's folder and the file."""

    def run(frame, *options):
        data, model = tmp_path / "data.csv", tmp_path / "model"
        frame.to_csv(data, index=False)
        result = selor("fit", data, "--target", "y", "--out", model, "--no-scores", *options)
        assert result.status == 0, result.err
        return model, data

    return run
