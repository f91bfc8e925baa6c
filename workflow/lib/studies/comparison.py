"""The comparison design: a row's explanations side by side, each good or not, and one best.

A line shows one test row and its explanations side by side. The rater marks each as good or not,
and exactly one as best. Lines and letters are shuffled for each rater. The paper gives the task and
the shares. It does not define the rest, so the entries marked ours are this project's choices, and
our agreement and p-values need not be comparable with the published ones.

- Good, best. The percentage of rows on which a rater marked the option so. `Avg.` is the mean over
  raters.
- Rows (ours). Drawn at random from the test rows that every option was asked to explain; the same
  for all raters. Each explanation shows its own model's prediction, so rows on which models
  disagree stay in.
- Identical (ours). Options with the same text and prediction are shown once, and all get that
  rating. Best shares can then add up to more than 100, as some of the paper's do.
- Marked (ours). An explanation with a mark, such as `out of budget`, is rated as it is, with the
  mark hidden. An empty one is not shown, and counts as neither good nor best.
- Agreement (ours). The percentage of rows on which two raters gave the option the same mark,
  averaged over pairs of raters. It is not corrected for chance.
- p (ours). A two-sided paired t-test over rows of the raters' mean mark, against the reference. It
  is not corrected for multiple tests, and is missing where the differences do not vary. It speaks
  of these raters on other rows, not of other raters.
- Reference. SELOR, length 4 or 5,000 atoms, as in the paper; the last option if the grid lacks that
  one.
"""

from string import ascii_uppercase

import numpy as np
import pandas as pd

from selor.errors import InputError, suggest
from workflow.lib.studies.key import (
    OK,
    Form,
    Key,
    Line,
    checked_items,
    make_key,
    mark_notes,
    shuffled_positions,
)
from workflow.lib.studies.statistics import agreement, paired_p_value

BEST = "Best"
YES, NO = "yes", "no"

INSTRUCTIONS = """\
Each line shows one input, and explanations of it from different computer models. Each explanation \
ends with the prediction that it is meant to support.

1. Under each "Good", answer yes if the explanation to its left is a sensible reason for its own \
prediction on this input, and no otherwise. Judge the reason, even if you would predict otherwise. \
Any number of explanations on a line can be good.

2. Under "Best", give the letter of the one explanation that is the most convincing reason for its \
prediction. Choose exactly one, even if it is close or none is good.

For example, take the review "We came on a Tuesday and the soup was superb". "superb" is a good \
reason to predict that it is positive; "Tuesday" is not.

The letters are shuffled on every line, so a letter tells you nothing about the model. Some lines \
have fewer explanations than others."""


def _sample(items: pd.DataFrame, rows: int, seed: int) -> tuple[pd.DataFrame, list[str]]:
    """Per data set, draw among the rows that every option was asked to explain."""
    rng = np.random.default_rng(seed)
    drawn, notes = [], []
    for dataset, group in items.groupby("dataset", sort=False):
        options, counts = group["option"].nunique(), group["row"].value_counts().sort_index()
        shared = counts.index[counts == options]
        if not 2 <= options <= len(ascii_uppercase) or shared.empty:
            raise InputError(
                f"A comparison needs 2 to 26 options that explain the same rows, but {dataset} "
                f"has {options} option(s) and {len(shared)} row(s) that all of them explain."
            )
        if len(shared) < rows:
            notes.append(f"On {dataset}, all options explain only {len(shared)} rows, not {rows}.")
        drawn.append(group[group["row"].isin(rng.permutation(shared)[:rows])])
    return pd.concat(drawn, ignore_index=True), notes


def _letters(items: pd.DataFrame, rng: np.random.Generator) -> pd.Series:
    """Assign shuffled letters. Identical explanations share one, and an empty one gets none."""
    letters = pd.Series("", index=items.index)
    for _, row in items[items["explanation"] != ""].groupby(["dataset", "row"]):
        distinct = row.groupby(["explanation", "prediction"]).ngroup().to_numpy()
        order = rng.permutation(distinct.max() + 1)
        letters.loc[row.index] = np.array(list(ascii_uppercase))[order[distinct]]
    return letters


def plan(items: pd.DataFrame, *, raters: int, rows: int, seed: int) -> Key:
    """Draw `rows` rows per data set, and shuffle rows and letters anew for every rater."""
    drawn, notes = _sample(checked_items(items, raters=raters, rows=rows), rows, seed)
    generators = [np.random.default_rng([seed, rater]) for rater in range(1, raters + 1)]
    lines = [
        drawn.assign(
            position=shuffled_positions(drawn, ["dataset", "row"], rng), letter=_letters(drawn, rng)
        )
        for rng in generators
    ]
    return make_key(lines, notes + mark_notes(drawn))


def form(key: Key, rater: str) -> Form:
    lines = []
    lettered = key.of(rater).query("letter != ''")
    for name, row in lettered.groupby("id", sort=False):
        options = row.drop_duplicates("letter").sort_values("letter")
        shown = {"Data set": row["dataset"].iloc[0], "Input": row["input"].iloc[0]}
        choices: dict[str, tuple[str, ...]] = {BEST: tuple(options["letter"])}
        for letter, text, label in options[["letter", "explanation", "prediction"]].to_numpy():
            shown[f"Explanation {letter}"] = f"{text}\n\nPrediction: {label}"
            choices[f"Good {letter}"] = (YES, NO)
        lines.append(Line(str(name), shown, choices))
    letters = sorted(set(lettered["letter"]))
    pairs = [f"{column} {letter}" for letter in letters for column in ("Explanation", "Good")]
    return Form(["Data set", "Input", *pairs, BEST], lines, INSTRUCTIONS)


def summarise(key: Key, answers: dict[str, dict[str, str]], reference: str) -> pd.DataFrame:
    """One row per data set, measure (`good`, `best`) and option, in percent.

    The other columns are one share per rater, `average`, `agreement`, `p_value` (against
    `reference`), `rows`, `marked` and `identical` (rows on which another option said the same).
    An answer counts for every option that shares the letter; an option that gave no
    explanation is neither good nor best.
    """
    raters = key.lines.loc[key.lines["id"].isin(answers), "rater"].unique()
    lines = key.lines[key.lines["rater"].isin(raters)]
    pairs = [(answers.get(name, {}), letter) for name, letter in lines[["id", "letter"]].to_numpy()]
    lines = lines.assign(
        good=[answer.get(f"Good {letter}") == YES for answer, letter in pairs],
        best=[answer.get(BEST) == letter for answer, letter in pairs],
        marked=lines["status"] != OK,
        identical=lines.duplicated(["id", "letter"], keep=False) & (lines["letter"] != ""),
    )
    summary = []
    for measure in ("good", "best"):
        for dataset, group in lines.groupby("dataset", sort=False):
            options = {str(name): rated for name, rated in group.groupby("option", sort=False)}
            if reference not in options:
                raise InputError(
                    f"{dataset} has no option {reference!r} to test against. "
                    + suggest(reference, options)
                )
            marks = {
                option: rated.pivot(index="row", columns="rater", values=measure)[raters]
                for option, rated in options.items()
            }
            for option, table in marks.items():
                once = options[option].drop_duplicates("row")
                summary.append(
                    {"dataset": dataset, "measure": measure, "option": option}
                    | {str(rater): 100 * share for rater, share in table.mean().items()}
                    | {
                        "average": 100 * table.to_numpy().mean(),
                        "agreement": agreement(table),
                        "p_value": paired_p_value(table, marks[reference]),
                        "rows": len(once),
                        "marked": once["marked"].sum(),
                        "identical": once["identical"].sum(),
                    }
                )
    return pd.DataFrame(summary)
