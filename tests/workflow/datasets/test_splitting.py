import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

from selor.errors import InputError
from workflow.lib.datasets.splitting import LABEL, PART, cap_rows, flip_labels, split_dataset


def rows(labels, part="all.csv"):
    return pd.DataFrame({"id": range(len(labels)), LABEL: labels, PART: part})


def classes(**counts):
    return rows(np.repeat(list(counts), list(counts.values())))


def split(frame, spec=None, seed=7, task="classify", paper_data=False):
    return split_dataset(frame, spec or {}, seed, task=task, paper_data=paper_data)


def sizes(splits):
    return [len(splits[name]) for name in ("train", "validation", "test")]


def test_the_split_is_scikit_learns():
    frame = classes(low=37155, high=11687)
    train, aside = train_test_split(frame, test_size=0.2, stratify=frame[LABEL], random_state=7)
    halves = train_test_split(aside, test_size=0.5, stratify=aside[LABEL], random_state=7)
    splits = split(frame)
    for ours, theirs in zip(splits.values(), [train, *halves], strict=True):
        pd.testing.assert_frame_equal(ours, theirs.drop(columns=PART).reset_index(drop=True))
    assert not split(frame, seed=8)["test"].equals(splits["test"])


def test_unequal_shares():
    assert sizes(split(classes(a=60, b=40), {"validation": 0.07, "test": 0.22})) == [71, 7, 22]


@pytest.mark.parametrize(("paper_data", "train_rows"), [(True, 100), (False, 1000)])
def test_a_held_out_file_is_halved_and_only_the_papers_data_is_subsampled(paper_data, train_rows):
    frame = rows(["a", "b"] * 550, ["train.csv"] * 1000 + ["test.csv"] * 100)
    spec = {"held_out": "test.csv", "paper_train_share": 0.1}
    splits = split(frame, spec, paper_data=paper_data)
    assert sizes(splits) == [train_rows, 50, 50]
    assert sorted([*splits["validation"].id, *splits["test"].id]) == list(range(1000, 1100))
    assert not splits["train"].id.is_monotonic_increasing
    assert all((part[LABEL] == "a").mean() == 0.5 for part in splits.values())


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("rare", [{"c": 1, "d": 1, "e": 8}, {f"r{i}": 2 for i in range(5)}])
def test_rare_classes_reach_train_and_common_ones_stay_stratified(rare, seed):
    frame = classes(a=600, b=390, **rare)
    splits = split(frame, seed=seed)
    assert sizes(splits) == [800, 100, 100]
    assert sorted(pd.concat(splits.values()).id) == list(range(1000))
    assert set(splits["train"][LABEL]) == set(frame[LABEL])
    assert abs((splits["test"][LABEL] == "a").sum() - 60) <= 3
    assert splits["test"].equals(split(frame, seed=seed)["test"])


def test_regression_is_stratified_by_decile():
    target = np.random.default_rng(0).lognormal(size=1000)
    test = split(rows(target), task="regress")["test"]
    deciles = np.quantile(target, np.linspace(0, 1, 11))
    assert np.histogram(test[LABEL], deciles)[0].tolist() == [10] * 10
    assert sizes(split(rows(target[:10]), task="regress")) == [8, 1, 1]


@pytest.mark.parametrize(
    ("frame", "spec", "message"),
    [
        (classes(a=50, b=50), {"validation": 0.5, "test": 0.5}, "no rows to train on"),
        (classes(a=50, b=50), {"held_out": "al.csv"}, "Did you mean 'all.csv'"),
        (classes(a=2, b=1), {}, "validation split is empty"),
        (rows([f"id{i}" for i in range(50)]), {}, "task: regress"),
    ],
)
def test_impossible_splits(frame, spec, message):
    with pytest.raises(InputError, match=message):
        split(frame, spec)


def test_cap_rows():
    frame = classes(a=750, b=250)
    capped = cap_rows(frame, 40, 0, "classify")
    assert capped[LABEL].value_counts().to_dict() == {"a": 30, "b": 10}
    assert capped.id.is_unique
    assert cap_rows(frame, 1000, 0, "classify").equals(frame)
    assert cap_rows(frame, None, 0, "classify").equals(frame)
    assert len(cap_rows(frame, 1, 0, "classify")) == 1
    assert set(cap_rows(classes(a=995, b=5), 10, 0, "classify")[LABEL]) == {"a", "b"}
    with pytest.raises(InputError, match="at least 1"):
        cap_rows(frame, 0, 0, "classify")


@pytest.mark.parametrize("names", ["ab", "abcde"])
@pytest.mark.parametrize("dtype", ["str", "category"])
def test_flip_labels(names, dtype):
    labels = pd.Series(list(names) * (1000 // len(names)), index=range(1000, 0, -1), dtype=dtype)
    before = labels.copy()
    few, many = flip_labels(labels, 0.05, 3), flip_labels(labels, 0.5, 3)
    assert [(few != labels).sum(), (many != labels).sum()] == [50, 500]
    assert few[few != labels].equals(many[few != labels])
    assert set(many[labels == "a"]) == set(names)
    assert many.dtype == labels.dtype
    assert flip_labels(labels, 0, 3).equals(before)


@pytest.mark.parametrize(("names", "share"), [("ab", 1.5), ("aa", 0.5)])
def test_impossible_flips(names, share):
    with pytest.raises(InputError, match="flip"):
        flip_labels(pd.Series(list(names)), share, 0)
