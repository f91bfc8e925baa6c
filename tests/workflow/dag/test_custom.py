import pytest

from selor.errors import InputError
from workflow.lib.dag.config import resolved
from workflow.lib.dag.plan import Plan


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"estimator": "sklearn.tre:DecisionTreeClassifier"}, "cannot import .*sklearn.tre"),
        ({"estimator": "sklearn.tree:Classifier"}, "cannot import .*no attribute 'Classifier'"),
        ({"estimator": "sklearn.tree"}, "not callable"),
        ({"estimator": "sklearn.tree:DecisionTreeRegressor"}, "not a scikit-learn classifier"),
        ({"estimator": "sklearn.tree:DecisionTreeClassifier", "params": {"depth": 2}}, "'depth'"),
    ],
)
def test_a_bad_entry_stops_the_planning(entry, message):
    with pytest.raises(InputError, match=f"custom_methods.mine.*{message}"):
        Plan(resolved({"custom_methods": {"mine": entry}}))


def test_an_entry_runs_unless_methods_leaves_it_out():
    custom = {"custom_methods": {"mine": {"estimator": "sklearn.tree:DecisionTreeClassifier"}}}
    assert "mine" in {run.method for run in Plan(resolved(custom)).main()}
    assert {run.method for run in Plan(resolved(custom | {"methods": ["base"]})).main()} == {"base"}
