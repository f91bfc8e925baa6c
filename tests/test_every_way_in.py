"""Python, the command line, a saved model, one row, the recount and the SQL all agree.

SELOR_TABLES=1000 runs that many seeds. Each 48 seeds try every estimator and kind of target, fitted
in Python and by `selor fit`.
"""

import contextlib
import io
import itertools
import os

import numpy as np
import pandas as pd
import pytest

import selor
from selor.backbones.ensemble import members
from selor.cli.main import main
from tests.fixtures.databases import opened
from tests.fixtures.generated_tables import CODE, TARGETS, generated_table

FAMILIES = {"Selor": [], "RuleList": ["--list"], "Scorecard": ["--scorecard"]}
ESTIMATORS = list(itertools.product(FAMILIES, ("Classifier", "Regressor")))
CASES = list(itertools.product(TARGETS, ("file", "frame"), ESTIMATORS))
FILES = [(",", "utf-8"), (";", "cp1252"), ("\t", "utf-16"), (";", "utf-8-sig"), ("|", "cp1252")]

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::RuntimeWarning")]


@pytest.fixture(scope="module")
def database():
    with opened("duckdb") as run:
        yield run


def command(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main(list(map(str, arguments)))
    return status, out.getvalue(), err.getvalue()


def as_a_database_loads(made):
    """Blanks are NULL, and a column has a type only if all its other cells plainly have it."""
    cells = pd.Series(made.written, dtype="str").replace("", None)
    with contextlib.suppress(ValueError):
        if made.kind == "number":
            return cells.astype(float)
        if made.kind == "date":
            return pd.to_datetime(cells, format="ISO8601", utc=True)
    if made.true.dtype == "boolean" and set(cells.dropna().str.lower()) <= {"true", "false"}:
        return cells.str.lower().map({"true": True, "false": False}).astype("boolean")
    plain_times = made.kind == "time" and cells.dropna().str.fullmatch(r"\d\d:[\d:]+").all()
    return made.true if plain_times else cells


@pytest.mark.parametrize("seed", range(int(os.environ.get("SELOR_TABLES", len(CASES)))))
def test_every_way_in_gives_the_same_answers(seed, tmp_path, database, caplog, monkeypatch):
    if seed % 27:  # most of the time goes into the backbone's trees, which read no cell
        monkeypatch.setattr(members, "_ROUNDS", 4)
        monkeypatch.setattr(members, "_FOREST_TREES", 4)
    target, origin, (family, task) = CASES[seed % len(CASES)]
    estimator, card = family + task, family == "Scorecard"
    amounts, listed, from_file = task == "Regressor", family != "Selor", origin == "file"
    columns, y = generated_table(seed, target, amounts, coded=from_file and seed % 3 == 0)
    if card and not amounts:  # a card takes two classes
        y = np.where(y == y[0], y[0], y[np.argmax(y != y[0])])
    true, written, given = (
        pd.DataFrame({name: getattr(made, form) for name, made in columns.items()})
        for form in ("true", "written", "given")
    )
    data, folder, (separator, encoding) = tmp_path / "t.csv", tmp_path / "model", FILES[seed % 5]
    written.assign(y=y).to_csv(data, sep=separator, encoding=encoding, index=False)

    if from_file:
        options = ["--task", "regress" if amounts else "classify", "--no-scores"]
        options += FAMILIES[family] + [f"--missing={CODE}"] * (seed % 3 == 0)
        options += ["--encoding", encoding] * (encoding == "cp1252")
        status, _, said = command("fit", data, "--target", "y", "--out", folder, *options)
        if len(set(y)) == 1:
            assert status == 2 and "has only one" in said
            return
        assert status == 0 and "encountered in" not in said, said  # NumPy's warnings become notes
        model = selor.load(folder)
        forms = [
            written,
            true,
            pd.read_csv(
                data, sep=separator, encoding=encoding, keep_default_na=False, na_values=[""]
            ),
        ]
    elif len(set(y)) == 1 and not amounts:
        with pytest.raises(selor.InputError, match="only one class"):
            getattr(selor, estimator)().fit(given, y)
        return
    else:
        model = getattr(selor, estimator)().fit(given, y)
        model.save(folder)
        forms = [given, true]
        true.assign(y=y).to_csv(data, sep=separator, encoding=encoding, index=False)
    kinds = model.model_.schema.kinds
    assert kinds == {name: columns[name].kind for name in kinds}
    assert listed or list(kinds) == list(columns)

    X = forms[0]
    explained = model.explain(X)
    answers = [(str(e.rule), e.support, e.prediction) for e in explained]

    def assert_same(found, rows=slice(None)):
        assert [(str(e.rule), e.support, e.prediction) for e in found] == answers[rows]

    selor.load(folder).save(tmp_path / "again", notes={"reading": "my own"})
    for form in forms:
        assert_same(selor.load(tmp_path / "again").explain(form))
    for row in (0, 5, len(X) - 1, *np.random.default_rng(seed).integers(20, len(X), 2)):
        assert_same(model.explain(X.iloc[row].to_dict()), slice(row, row + 1))

    status, printed, said = command("explain", tmp_path / "again", data)
    assert status == 0, said
    printed = pd.read_csv(io.StringIO(printed), keep_default_na=False)
    assert list(zip(printed["rule"], printed["support"], strict=True)) == [a[:2] for a in answers]
    assert printed["prediction"].tolist() == pytest.approx(model.predict(X).tolist())

    # The SQL gets the cells as they were given, unless it asks to have them cleaned.
    rules = model.rules_ if listed else list({e.rule: e for e in explained}.values())
    exported, dirty = [e.rule for e in rules] + [model] * listed, []
    try:
        own_sql = [each.to_sql() for each in exported]
    except selor.InputError:
        own_sql, dirty = [each.to_sql(cleaned=True) for each in exported], list(columns)
    loaded = (
        pd.DataFrame({n: as_a_database_loads(m) for n, m in columns.items()})
        if from_file
        else given
    )
    if not from_file:  # DuckDB has no type for periods, nor for numbers among categories
        dirty += [
            name
            for name in given
            if given[name].dtype in ("period[D]", "category") and columns[name].kind != "category"
        ]
        dirty += [name for name in given if isinstance(given[name].dtype, pd.ArrowDtype)]
    cited = list({atom.column for e in rules for atom in e.rule.atoms})
    by_sql = database(loaded.assign(**{name: true[name] for name in dirty})[cited], *own_sql)
    parsed = [selor.Rule.parse(str(e.rule)) for e in rules]
    by_parsed_sql = database(true, *(rule.to_sql() for rule in parsed)) if parsed else []

    undecided = np.ones(len(X), bool)
    for place, e in enumerate(rules):
        covered = e.rule.covers(X)
        for others in (parsed[place].covers(true), by_sql[place], by_parsed_sql[place]):
            assert list(map(bool, others)) == covered.tolist(), e.rule
        assert covered[[e.rule in own.cited for own in explained]].all()
        counted = y[covered & undecided]
        assert len(counted) == e.support
        if not amounts:
            assert e.class_counts == {label: (counted == label).sum() for label in set(y.tolist())}
        undecided &= ~(covered & listed & (not card))
    if listed:
        assert by_sql[-1] == pytest.approx(model.predict(X).tolist())
