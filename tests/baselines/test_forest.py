import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

from baselines.forest import ForestSettings, fit_forest
from baselines.interface import Split
from selor.columns.schema import Schema
from selor.data.rows import Rows
from selor.errors import InputError
from selor.rules.task import Classification


@pytest.mark.parametrize("shape", ["table", "pair", "mixed"])
def test_a_path_read_as_a_rule_selects_the_rows_of_its_leaf(problem, shape):
    p = problem(shape)
    forest = fit_forest(p.task, p.training, ForestSettings(trees=4), 0)
    frame, paths = p.held_out.rows.frame, forest.paths(p.held_out.rows)
    complete = frame.drop(columns="void", errors="ignore").notna().all(axis=1).to_numpy()
    for row in range(20):
        for tree, path in enumerate(paths[row]):
            covered = forest.rule(path, frame.iloc[row]).covers(frame)
            assert covered[row]
            assert (paths[covered, tree] == path).all()
            if complete[row]:
                assert (covered == (paths[:, tree] == path))[complete].all()


def test_it_is_scikit_learns_forest():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(1, 6, (400, 3)), columns=["a", "b", "c"])
    targets = (frame.a + frame.b + rng.integers(3, size=400) > 7).to_numpy(int)
    split = Split(Rows(frame, Schema.infer(frame)), targets)
    ours = fit_forest(Classification([0, 1]), split, ForestSettings(trees=10), 3)
    theirs = RandomForestClassifier(10, max_depth=4, random_state=3).fit(frame, targets)
    np.testing.assert_allclose(ours.predict(split), theirs.predict_proba(frame))


def test_bad_input_is_named():
    with pytest.raises(InputError, match="depth of ForestSettings is 0"):
        ForestSettings(depth=0)
    split = Split(Rows(["the", "a"], Schema({"text": "text"})), np.arange(2))
    with pytest.raises(InputError, match="nothing to split on"):
        fit_forest(Classification([0, 1]), split, ForestSettings(), 0)
