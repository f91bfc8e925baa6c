import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from selor.errors import InputError
from workflow.lib.dag.config import resolved
from workflow.lib.dag.recording import RECORDED, record_settings, recorded_exhibits
from workflow.lib.present import claims, rationales
from workflow.lib.records import views
from workflow.lib.records.documents import PAGES, refreshed
from workflow.lib.records.record import Record, add_part

F1 = {"base": [0.80, 0.81, 0.79], "selor": [0.85, 0.87, 0.84]}
GAPS = [-10.0, -12.0, -8.5]
STABLE = claims.STABILITY[claims.ALL_STAGES, "rules_identical"].text


def add(home, seeds, methods=tuple(F1), checksum="a", commit="0" * 40, **settings):
    """Record made-up outputs, as a run with these seeds would."""
    given = {"seeds": seeds, "methods": list(methods), "record_as": "run", "record_dir": str(home)}
    names = {"dataset": "007", "backbone": "bag", "data": ""}
    marks = {"rows": 50, "rows_with_words": 50, "pairs": 50, "words": 2, "share": 40}
    marks |= {"lime_words": 2, "lime_share": 50, "share_error": 1, "gap_error": 1}
    lines = {
        "metrics": [
            names | {"method": m, "seed": s, "macro_f1": F1[m][s]} for m in methods for s in seeds
        ],
        "table_rationales": rationales.pooled(
            pd.DataFrame(
                names | marks | {"source": "ours", "method": "selor", "seed": s, "gap": GAPS[s]}
                for s in seeds
            )
        ),
        "claims_by_seed": [
            names | {"claim": claims.WORDS.text, "seed": s, "ours": GAPS[s]} for s in seeds
        ],
        "table_claims": [
            names | {"claim": STABLE, "ours": len(seeds), "spread": 1, "low": 0, "high": 9}
        ],
        "table6": [{"source": "reported", "dataset": "yelp"}],
    }
    for name, own in lines.items():
        pd.DataFrame(own).to_csv(home / f"{name}.csv", index=False)
    kept = record_settings(resolved(given | settings), ["table9"])
    part = kept["selected"] | {"recorded": "2024-01-01", "commit": commit, "hardware": [str(seeds)]}
    part |= {"paper_scale": False, "data": {"007": [checksum]}}
    tables = {name: home / f"{name}.csv" for name in lines}
    return add_part(kept["folder"], kept["config"], part, tables)


def test_seeds_that_were_recorded_one_by_one_give_what_one_run_does(tmp_path):
    for seed in (2, 0, 1):
        apart = add(tmp_path, [seed], device="cpu" if seed else "auto", data_dir=f"/{seed}")
    (tmp_path / "other").mkdir()
    together = add(tmp_path / "other", [0, 1, 2])
    for view in (views.table9, views.scores, views.marks):
        pd.testing.assert_frame_equal(view(apart), view(together))
    verdicts = [views.verdicts(own).set_index("Claim").drop(STABLE) for own in (apart, together)]
    pd.testing.assert_frame_equal(*verdicts)
    low, high = stats.ttest_rel(*100 * np.array([F1["selor"], F1["base"]])).confidence_interval()
    line = verdicts[0].loc["SELOR matches its base"]
    assert (line["95% interval"], line.Verdict) == (f"{low:.1f} to {high:.1f}", "holds here")
    assert verdicts[0].Verdict[claims.MARKS.text] == "differs here"
    assert list(views.origin(apart).Hardware) == ["[2]", "[0]", "[1]"]
    assert sorted(apart.config["seeds"]) == [0, 1, 2] and "data_dir" not in apart.config
    assert "table6.csv" not in apart.files


def test_methods_of_different_parts_are_compared_on_the_seeds_they_share(tmp_path):
    add(tmp_path, [0, 1, 2], ["base"])
    verdicts = views.verdicts(add(tmp_path, [0, 1], ["selor"])).set_index("Claim")
    assert verdicts.Ours["SELOR matches its base"] == "5.5"
    assert verdicts.Ours[STABLE] == "3.0"  # it cannot be pooled, and is the widest part's


def test_a_seed_that_is_recorded_again_counts_once(tmp_path):
    add(tmp_path, [0])
    assert list(add(tmp_path, [0, 1]).parts) == [1]
    record = add(tmp_path, [1, 2], commit="1" * 40)
    assert len(record.table("metrics")) == 6
    assert views.marks(record).Gap.item() == f"{np.mean(GAPS):.1f}"


@pytest.mark.parametrize(
    ("change", "message"),
    [({"max_length": 2}, "max_length=2"), ({"checksum": "b"}, "other files of 007")],
)
def test_another_run_is_refused_and_the_record_stays(tmp_path, change, message):
    before = add(tmp_path, [0])
    with pytest.raises(InputError, match=message):
        add(tmp_path, [1], **change)
    assert Record.load(before.folder) == before


def test_a_typed_figure_is_refused(tmp_path):
    path = add(tmp_path, [0]).folder / "metrics.csv"
    path.write_text(path.read_text().replace("0.85", "0.95"))
    with pytest.raises(InputError, match=r"metrics.csv has changed"):
        Record.load(path.parent)


def test_a_folder_that_is_no_record_is_left_alone(tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"no readable record.yaml"):
        add(tmp_path, [0])
    assert (tmp_path / "run/notes.txt").read_text() == "mine"


def test_the_exhibits_are_those_that_were_built_or_named(tmp_path):
    files = {name: str(tmp_path / name) for name in ("table8", "table9", "figure5")}
    (tmp_path / "figure5").touch()
    config = {"record_as": "run", "record_exhibits": None}
    assert recorded_exhibits(config, files) == ["table9", "figure5"]
    assert recorded_exhibits(config | {"record_exhibits": ["table8"]}, files) == [
        "table8",
        "table9",
    ]
    with pytest.raises(InputError, match="Did you mean 'table8'"):
        recorded_exhibits(config | {"record_exhibits": ["tabel8"]}, files)
    with pytest.raises(InputError, match="record_as=NAME"):
        recorded_exhibits(config | {"record_as": None}, files)


def test_a_pages_table_follows_its_record(tmp_path):
    add(tmp_path, [0])
    request = 'run scores "-Each seed" -ROC-AUC "-Log loss" -Method=Base'
    page = refreshed(f"Text.\n<!-- recorded: {request} -->\n<!-- end -->\n", tmp_path)
    assert re.search(r"SELOR +\| +85.00 \|\n<!-- end", page)
    assert "80.00" not in page
    assert refreshed(page.replace("85.00", "95.00"), tmp_path) == page
    add(tmp_path, [1])
    assert "86.00 ± 1.00" in refreshed(page, tmp_path)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_docs_show_what_was_recorded(path):
    page = path.read_text(encoding="utf-8")
    assert "<!-- recorded:" in page
    assert page == refreshed(page), "Run: python -m workflow.lib.records.documents"
    typed = re.sub(r"<!-- recorded:.*?<!-- end -->", "", page, flags=re.DOTALL)
    assert not re.findall(r"^\|.*\| *\d+\.\d+( ± [\d.]+)? *\|", typed, re.MULTILINE)


def test_the_projects_records_are_whole_and_can_be_run_again():
    folders = [path for path in RECORDED.iterdir() if path.is_dir()]
    assert folders
    for record in map(Record.load, folders):
        assert set(record.table("metrics").seed) == set(resolved(record.config)["seeds"])
        assert all(re.fullmatch("[0-9a-f]{40}", part["commit"]) for part in record.parts.values())
