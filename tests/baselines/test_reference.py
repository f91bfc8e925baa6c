import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from baselines.reference import fit_majority, fit_reference


def test_majority_predicts_the_class_shares(problem):
    p = problem("table")
    training = replace(p.training, targets=np.repeat([0, 2], [75, 225]))
    predicted = fit_majority(p.task, training, 0).predict(p.held_out)
    assert predicted.tolist() == [[0.25, 0, 0.75]] * 100


@pytest.mark.parametrize("shape", ["table", "text", "pair", "mixed"])
def test_reference_learns(problem, shape):
    p = problem(shape)
    model = fit_reference(p.task, p.training, 0)
    predicted = model.predict(p.held_out)
    np.testing.assert_allclose(predicted.sum(axis=1), 1)
    assert (predicted.argmax(axis=1) == p.held_out.targets).mean() > 0.85
    assert list(model.history[0]) == ["seconds"]


def test_methods_without_a_network_do_not_import_torch():
    modules = "baselines.interface, baselines.forest, baselines.reference"
    code = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2]).returncode == 0
    )
