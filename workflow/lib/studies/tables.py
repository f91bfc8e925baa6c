"""Tables 3, 6, 10, 12 and 13: from returned sheets, or else the paper's published ratings."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from selor.io.files import PathLike
from workflow.lib.dag.methods import BUILT_IN, titles
from workflow.lib.present.reported import reported
from workflow.lib.present.results import OURS, REPORTED
from workflow.lib.studies import comparison, precision
from workflow.lib.studies.designs import DESIGNS, key_file
from workflow.lib.studies.key import Key
from workflow.lib.studies.returned import read_answers

METHOD_NAMES = titles(BUILT_IN)
_TOPICS = {
    "table6": "Table 6: human precision by model confidence",
    "table10": "Table 10: ratings of explanations by method",
    "table12": "Table 12: ratings of explanations by rule length",
    "table13": "Table 13: ratings of explanations by number of atoms",
}
_REFERENCES = {"table10": "selor", "table12": "length 4", "table13": "5000 atoms"}
_RATER_COLUMN = r"^[PR]\d+$"
NOT_OURS = (
    "No returned sheets were given, so these are the ratings that Lee et al. (2022) published "
    "for their own models. They say nothing about the explanations of this run."
)
ABOUT_LEVELS = "Levels 1 to 5 are the fifths of the model's confidence, 2|p − 0.5|."
_PRECISION_MEASURES = ["agreement", "human_confidence", "human_precision"]
_PRECISION_HEADERS = {
    "level": "Level",
    "rows": "Rows",
    "agreement": "Agreement",
    "human_confidence": "Human confidence",
    "human_precision": "Human precision",
}
_COMPARISON_HEADERS = {
    "average": "Avg.",
    "published_average": "Published avg.",
    "agreement": "Agr.",
    "p_value": "p",
    "marked": "Marked",
    "identical": "Identical",
}


class StudyTable(NamedTuple):
    """The arguments of `write_table`. `frame["source"]` is "ours" or "reported"."""

    title: str
    caption: str
    frame: pd.DataFrame
    shown: dict[str, pd.DataFrame]


def titled(topic: str, source: str) -> str:
    whose = "as reported in the paper" if source == REPORTED else "from returned sheets"
    return f"{topic}, {whose}"


def _fixed(values: pd.Series, digits: int) -> pd.Series:
    return values.map(f"{{:.{digits}f}}".format, na_action="ignore")


def _comparison_panels(frame: pd.DataFrame) -> dict[str, pd.DataFrame]:
    panels = {}
    by = [column for column in ("measure", "dataset") if column in frame]
    for (measure, *dataset), group in frame.groupby(by, sort=False):
        panel = group.filter(regex=_RATER_COLUMN).apply(_fixed, digits=0)
        panel.insert(0, "Option", group["option"].replace(METHOD_NAMES))
        for column, values in group.filter(list(_COMPARISON_HEADERS)).items():
            if column == "p_value":
                values = values.map(lambda p: f"{p:.2e}{'*' * (p < 0.05)}", na_action="ignore")
            elif values.dtype.kind == "f":
                values = _fixed(values, 1)
            panel[_COMPARISON_HEADERS[str(column)]] = values
        details = [*dataset, *(f"{rows} rows" for rows in set(group.get("rows", [])))]
        panels[", ".join(map(str, [f"Percent {measure}", *details]))] = panel
    return panels


def _precision_panels(frame: pd.DataFrame) -> dict[str, pd.DataFrame]:
    panels = {}
    by = [column for column in ("method", "dataset") if column in frame]
    for (method, *dataset), group in frame.groupby(by, sort=False):
        panel = group.filter(list(_PRECISION_HEADERS)).assign(level=group["level"].str.capitalize())
        panel[_PRECISION_MEASURES] = panel[_PRECISION_MEASURES].apply(_fixed, digits=2)
        subtitle = ", ".join(map(str, [METHOD_NAMES.get(str(method), method), *dataset]))
        panels[subtitle] = panel.rename(columns=_PRECISION_HEADERS)
    return panels


def _published_comparison(study: str) -> tuple[pd.DataFrame, str]:
    frame = reported(study).rename(columns={"average": "published_average"})
    average = frame.filter(regex=_RATER_COLUMN).mean(axis=1)
    frame.insert(list(frame).index("published_average"), "average", average)
    return frame, (
        f"{NOT_OURS} Avg. is recomputed from the participants' cells. Agreement (Agr.) and the "
        f"p-values against {METHOD_NAMES.get(_REFERENCES[study], _REFERENCES[study])} are as "
        "published; * marks p < 0.05."
    )


def _published_precision() -> tuple[pd.DataFrame, str]:
    frames = []
    for method, group in reported("table6").groupby("method", sort=False):
        is_level = group["level"] != "average"
        means = group.loc[is_level, _PRECISION_MEASURES].mean().to_frame().T
        frames += [
            group[is_level],
            means.assign(method=str(method), level="mean of levels"),
            group[~is_level].assign(level="published average"),
        ]
    return pd.concat(frames, ignore_index=True), (
        f"{NOT_OURS} {ABOUT_LEVELS} The mean of levels is recomputed from the cells; the published "
        "average is over all explanations, so the two can differ."
    )


def _rated(study: str, key: Key, returned: Sequence[PathLike]) -> tuple[pd.DataFrame, str]:
    design = DESIGNS[study]
    answers = read_answers(returned, [design.form(key, rater) for rater in key.raters])
    if design is precision:
        frame = precision.summarise(key, answers)
        caption = (
            f"{ABOUT_LEVELS} Human precision is the macro-F1 of the model's predictions against "
            "the labels that raters gave to the explanations alone. Human confidence runs from 1 "
            "to 5; agreement is between pairs of raters; an average is over all explanations."
        )
    else:
        options = list(key.lines["option"].unique())
        reference = _REFERENCES[study] if _REFERENCES[study] in options else options[-1]
        frame = comparison.summarise(key, answers, reference)
        caption = (
            "Agr. is the agreement between pairs of raters; p is from a paired t-test over rows "
            f"against {METHOD_NAMES.get(reference, reference)} (* marks p < 0.05). Identical "
            "counts rows on which another option said the same: both share the rating, so best "
            "shares can add up to more than 100. Marked explanations are rated as they are; an "
            "empty one is neither good nor best."
        )
    count = f"{len(returned)} of {len(key.raters)} raters returned a sheet."
    return frame, " ".join([count, caption, *key.notes])


def _summary(table10: StudyTable) -> StudyTable:
    """Return Table 3, which is Table 10 without each rater's column."""

    def without_raters(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.drop(columns=frame.filter(regex=_RATER_COLUMN).columns)

    title = titled("Table 3: mean ratings of explanations", table10.frame["source"].iloc[0])
    shown = {name: without_raters(panel) for name, panel in table10.shown.items()}
    caption = f"These are the means of Table 10. {table10.caption}"
    return StudyTable(title, caption, without_raters(table10.frame), shown)


def study_table(study: str, key_dir: PathLike | None, returned: Sequence[PathLike]) -> StudyTable:
    """Build a study's table. Without `returned` sheets it is the paper's, and needs no key."""
    if study == "table3":
        return _summary(study_table("table10", key_dir, returned))
    is_precision = DESIGNS[study] is precision
    if not returned:
        frame, caption = _published_precision() if is_precision else _published_comparison(study)
    elif key_dir is None:
        raise ValueError("Returned sheets cannot be read without their key.")
    else:
        frame, caption = _rated(study, Key.load(key_file(key_dir, study)), returned)
    source = OURS if returned else REPORTED
    frame.insert(0, "source", source)
    shown = _precision_panels(frame) if is_precision else _comparison_panels(frame)
    return StudyTable(titled(_TOPICS[study], source), caption, frame, shown)
