from baselines.conditions import conjunction, strongest
from selor.rules.atom import Atom
from selor.rules.rule import Rule


def test_implied_atoms_are_dropped():
    rule = Rule.parse("a < 5 AND c != x AND a < 3 AND a >= 1 AND b < 9 AND a >= 2 AND c == y")
    assert str(conjunction(rule.atoms * 2)) == "a < 3 AND b < 9 AND a >= 2 AND c == y"


def test_only_the_heaviest_positive_conditions_are_kept():
    weights = {"a": 0.1, "b": -5, "c": 2, "d": 0, "e": 1}
    weighted = [([Atom("text", "contains", word)], weight) for word, weight in weights.items()]
    assert str(strongest(weighted, 2)) == "c AND e"
    assert str(strongest(weighted, 5)) == "c AND e AND a"
