"""The precision design: does an explanation alone lead a person to the model's prediction?

A line shows one explanation, without its input or prediction, and the methods are mixed. The rater
gives the label that it suggests and a confidence from 1 to 5. The data set must have two classes.

- Level. The fifth of the model's confidence, 2 * abs(p - 0.5). Ours: a boundary belongs to the
  level above.
- Rows. The same number from each level. Ours: a level with too few gives what it has, a rule that
  explains several rows can be drawn several times, and empty explanations are not drawn. The
  caption counts short levels and empty explanations.
- Human precision. The F1 of the model's predictions, with the raters' labels as the truth. Ours:
  macro-F1, over all raters' labels together.
- Human confidence. The mean of the raters' confidence.
- Agreement (ours). As in the comparison design, on the labels.
- Average. Computed over all explanations, so not the mean of the five levels.
"""

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from selor.errors import InputError
from workflow.lib.studies.key import (
    Form,
    Key,
    Line,
    checked_items,
    make_key,
    mark_notes,
    shuffled_positions,
)
from workflow.lib.studies.statistics import agreement

LABEL, CONFIDENCE = "Label", "Confidence"
LEVELS = 5
SCALE = ("1", "2", "3", "4", "5")

INSTRUCTIONS = """\
Each line shows the evidence that a computer model cited for one prediction. You see neither the \
input nor the prediction.

1. Under "Label", give the label that this evidence alone suggests to you. Choose one even if you \
have to guess.

2. Under "Confidence", say how sure you are, from 1 (a guess) to 5 (certain).

For example, the words "superb, friendly" from a review suggest that it is positive, with a \
confidence near 5. The word "Tuesday" leaves you guessing: choose either label, with confidence 1.

The same evidence may appear more than once."""


def confidence_level(probability: pd.Series) -> pd.Series:
    """Bin the confidence 2|p - 0.5| into levels 1 to 5. A boundary goes to the level above."""
    # Rounded, because 2 * (0.6 - 0.5) falls just short of 0.2.
    fifths = (2 * (probability - 0.5).abs() * LEVELS).round(9)
    return fifths.astype(int).clip(upper=LEVELS - 1) + 1


def _sample(items: pd.DataFrame, rows: int, seed: int) -> tuple[pd.DataFrame, list[str]]:
    """Draw equally many items from every level, or all of a level that has too few."""
    rng = np.random.default_rng(seed)
    quota = -(-rows // LEVELS)
    drawn, notes = [], []
    for (dataset, option), group in items.groupby(["dataset", "option"], sort=False):
        levels = [group[group["level"] == level] for level in range(1, LEVELS + 1)]
        drawn += [level.iloc[rng.permutation(len(level))[:quota]] for level in levels]
        if min(map(len, levels)) < quota:
            counts = ", ".join(str(min(len(level), quota)) for level in levels)
            notes.append(f"On {dataset}, {option} fills the levels {counts}, not {quota} each.")
    return pd.concat(drawn, ignore_index=True), notes


def plan(items: pd.DataFrame, *, raters: int, rows: int, seed: int) -> Key:
    """Draw `rows` explanations per data set and option, and mix them anew for every rater."""
    items = checked_items(items, raters=raters, rows=rows)
    empty = items["explanation"] == ""
    left_out = [f"{note} They are empty, so none was drawn." for note in mark_notes(items[empty])]
    items = items[~empty]
    if items.empty or not items["probability"].between(0, 1).all():
        raise InputError("This study needs explanations, each with a probability from 0 to 1.")
    by_dataset = items.groupby("dataset")["prediction"]
    labels = {str(name): sorted(set(predictions)) for name, predictions in by_dataset}
    for dataset, classes in labels.items():
        if len(classes) != 2:
            raise InputError(
                f"Human precision is defined for two classes, but the predictions on {dataset} "
                f"have {len(classes)}. Use a data set on which the models predict two labels."
            )
    items = items.assign(
        level=confidence_level(items["probability"]),
        labels=items["dataset"].map(labels),
    )
    drawn, notes = _sample(items.drop(columns="input"), rows, seed)
    generators = [np.random.default_rng([seed, rater]) for rater in range(1, raters + 1)]
    unit = ["dataset", "row", "option"]
    lines = [drawn.assign(position=shuffled_positions(drawn, unit, rng)) for rng in generators]
    return make_key(lines, notes + mark_notes(drawn) + left_out)


def form(key: Key, rater: str) -> Form:
    rows = key.of(rater)[["id", "dataset", "explanation", "labels"]].to_numpy()
    lines = [
        Line(
            name,
            {"Data set": dataset, "Explanation": explanation, "Choose from": " or ".join(labels)},
            {LABEL: tuple(labels), CONFIDENCE: SCALE},
        )
        for name, dataset, explanation, labels in rows
    ]
    return Form(["Data set", "Explanation", "Choose from", LABEL, CONFIDENCE], lines, INSTRUCTIONS)


def _measures(rated: pd.DataFrame) -> dict[str, float]:
    labels = rated.pivot(index="row", columns="rater", values="label")
    return {
        "agreement": agreement(labels),
        "human_confidence": rated["confidence"].mean(),
        "human_precision": 100 * f1_score(rated["label"], rated["prediction"], average="macro"),
        "rows": len(labels),
    }


def summarise(key: Key, answers: dict[str, dict[str, str]]) -> pd.DataFrame:
    """One row per data set, `method` and `level`: "1" to "5", and "average" over all items.

    `human_precision` is the macro-F1 of the model's predictions, with every rater's labels as
    the truth. It and `agreement` are percentages. A level without explanations has no values.
    """
    lines = key.lines[key.lines["id"].isin(answers)]
    lines = lines.assign(
        label=[answers[name][LABEL] for name in lines["id"]],
        confidence=[int(answers[name][CONFIDENCE]) for name in lines["id"]],
    )
    summary = []
    for (dataset, method), group in lines.groupby(["dataset", "option"], sort=False):
        levels = {str(level): group[group["level"] == level] for level in range(1, LEVELS + 1)}
        for level, rated in (levels | {"average": group}).items():
            measures = _measures(rated) if len(rated) else {"rows": 0}
            summary.append({"dataset": dataset, "method": method, "level": level, **measures})
    columns = ["agreement", "human_confidence", "human_precision", "rows"]
    return pd.DataFrame(summary, columns=["dataset", "method", "level", *columns])
