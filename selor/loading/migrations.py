"""Turning models of formats 1 to 3 into today's objects, so that they give their old answers.

`load.py` reads a folder through `MigratedFiles`, which shows each old file in today's layout. It
then calls `migrated_model`, for the changes that need the whole model. A model that an earlier
release opened and saved again has that release's format number, but keeps parts of its older
layout. So most steps go by what a file holds.

Any change that the previous release could not read needs a new format:

1. Raise `FORMAT` in `selor/base/saving.py`. Let the models save and load only the new layout.
2. Here, turn the older files into that layout. A change to one file belongs in `MigratedFiles`, and
   one that needs the whole model in `migrated_model`. Go by what a file holds where you can,
   because an old model that was saved again has a newer format number. No code outside
   `selor/loading/` should ask how old a model is.
3. Run `make_saved_models.py` and `make_file_models.py` in `tests/fixtures/`; their docstrings give
   the commands. They write small models with their answers to `tests/fixtures/saved/`, and
   `tests/loading/` checks that every format still gives those answers. Never change the fixtures of
   a released format.
4. Say in `CHANGELOG.md` what older models lack, and how to get it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import filterfalse
from typing import Any, ClassVar

import numpy as np

from selor.backbones.bans import Averaged
from selor.backbones.occlusion import Occlusion
from selor.base.explanations import Explanations
from selor.base.model import FittedModel, SelorModel
from selor.columns.column import Column
from selor.columns.kinds import ORDERED_KINDS
from selor.columns.schema import Dialect, Schema
from selor.counted.search import SearchChooser
from selor.data.rows import Rows
from selor.io.files import SavedFiles
from selor.rules.counts import TrainingCounts
from selor.rules.matrix import TrueMatrix, unpacked
from selor.rules.task import Classification, Regression

Saved = dict[str, Any]

_SPELLINGS = {",": "9,9", "dmy": "99/99/9999", "mdy": "99/99/9999"}  # by a column's convention
_TREES = ("guide_boosting.safetensors", "guide_forest.safetensors")


def _migrate_column(saved: Saved) -> Saved:
    """Format 3 kept the stroke in a stretched Arabic word, and mended any misread sign."""
    kept = {key: value for key, value in saved.items() if key not in ("letters", "folds")}
    if saved["kind"] == "number" and not saved.get("odd_spelling", "").isascii():
        kept["sign"] = next(char for char in saved["odd_spelling"] if not char.isascii())
    return kept | {"splitting": "case" if saved.get("folds", True) else "literal"}


def _migrate_schema(saved: Saved) -> Saved:
    if "favours_western" not in saved["dialect"]:  # a field of format 3 alone
        return saved
    dialect = {key: saved["dialect"][key] for key in ("delimiter", "encoding")}
    return saved | {"dialect": dialect, "columns": list(map(_migrate_column, saved["columns"]))}


def _with_schema(saved: Saved) -> Saved:
    """Format 1 has only the kinds of the columns, and format 2 also their profiles."""
    if "schema" in saved:
        return saved | {"schema": _migrate_schema(saved["schema"])}
    columns = []
    for name, profile in saved.get("profiles", {}).items():
        kind, has_profile = saved["columns"][name], profile["missing"] is not None
        fields = {key: profile[key] for key in ("categories", "order", "single")}
        fields |= {"spelt_gaps": kind == "category" and bool(profile["missing"])}
        fields |= {"name": name, "kind": kind, "profile": profile if has_profile else None}
        columns.append(Column.from_dict(fields))
    schema = Schema(saved["columns"]).with_columns(columns)
    texts = (replace(schema.by_name[name], splitting="literal") for name in schema.columns("text"))
    return saved | {"schema": schema.with_columns(texts).to_dict()}


def _with_task(saved: Saved) -> Saved:
    """Before format 4, class weights changed a rule's probabilities as well as its decision."""
    task = saved["task"]
    if task["name"] == Classification.name:
        task = {"weighted_probabilities": bool(task.get("weights"))} | task
    return _with_schema(saved) | {"task": task}


def _migrate_rule_list(saved: Saved) -> Saved:
    """Format 3 has only a step and a spread for each column, and format 2 not even those.

    A card of format 3 has no unknown cells and no limits. It did not count the columns of a rule
    apart, so they are taken to be independent, and to be passed equally often.
    """
    measures = saved.get("measures", {}).items()
    grids = {name: {"step": step, "spread": spread} for name, (step, spread) in measures}
    further = saved.get("further", {})
    if "points" in further and "shares" not in further:
        counted = slice(None if saved["task"]["name"] == Classification.name else 1)
        supports = np.array([sum(rule["sums"][counted]) for rule in saved["rules"]])
        sizes = [len({atom["column"] for atom in rule["atoms"]}) for rule in saved["rules"]]
        shares = [
            [share ** (columns.bit_count() / max(1, size)) for columns in range(2**size)]
            for share, size in zip((supports / supports[-1]).tolist(), sizes, strict=True)
        ]
        further = further | {"shares": shares, "limits": [None, None], "weighted_rate": None}
    return {"grids": grids, "one_hot": [], "unknown": []} | _with_task(saved) | {"further": further}


def _migrate_search(saved: Saved) -> Saved:
    """Formats 1 and 2 had no price on a rule's variance, and format 1 counted all rows."""
    settings = {"sample": 0, "spread_penalty": 0} | saved["settings"]
    settings.pop("min_word_z", None)  # its effect is in the saved arrays
    return {"banned_columns": [], "banned_words": []} | saved | {"settings": settings}


def _with_terms(saved: Saved) -> Saved:
    """Format 1 had no terms of emoji."""
    terms = {column: {"emoji": False} | code for column, code in saved.get("terms", {}).items()}
    return saved | {"terms": terms}


def _migrate_backbone(saved: Saved) -> Saved:
    """Format 1 has nothing for attributions, and format 2 ran an encoder on batches of rows."""
    saved = {"usual": [], "centre": None, "singly": False} | _with_terms(saved)
    return saved | {"occlusion": saved.get("occlusion") or {}}


_JSON_STEPS: dict[str, Callable[[Saved], Saved]] = {
    "evidence.json": _with_task,
    "list.json": _migrate_rule_list,
    "search.json": _migrate_search,
    "features.json": _with_terms,
    "guide.json": _migrate_backbone,
    "guide_frozen.json": lambda saved: {"stand_ins": {}} | saved,
}


class MigratedFiles(SavedFiles):
    """The files of a model of any format, as today's code would have written them."""

    def json(self, name: str) -> Any:
        absent = name == "guide.json" and not (self.folder / name).exists()  # a network of format 1
        return _JSON_STEPS.get(name, dict)({} if absent else super().json(name))

    def arrays(self, name: str) -> dict[str, Any]:
        """Format 1 stored a value for every node and output of its trees."""
        arrays = super().arrays(name)
        if name in _TREES and "offsets" not in arrays:
            from selor.backbones.ensemble.trees import Trees

            return vars(Trees.from_dense(**arrays))
        return arrays

    def header(self, name: str) -> Any:
        """Format 1 read every encoder as BERT is read, and its generator had no settings."""
        saved = {"encoder": None, "generator": {}} | super().header(name)
        if not saved["encoder"] and (tokenizer := self.folder / "tokenizer").exists():
            from selor.backbones.tokens import load_pretrained

            saved["encoder"] = {"size": load_pretrained("AutoConfig", tokenizer).hidden_size}
        return saved


class ChooserWithoutAttributions(SearchChooser):
    """Counted SELOR of format 1, whose rules match the backbone's prediction and nothing else."""

    finds_uncited: ClassVar[bool] = False

    @cached_property
    def deciding_backbone(self) -> Any:
        """Format 1 kept no typical cells to average over, so a banned column is left blank."""
        columns = self.banned_columns
        return Averaged(self.backbone, Occlusion(), columns) if columns else self.backbone

    def choose(
        self, rows: Rows, matrix: TrueMatrix, counts: TrainingCounts, allowed: np.ndarray
    ) -> tuple[np.ndarray, None]:
        predictions = self.deciding_backbone.predict(rows)
        return self.best_rules(matrix, counts, allowed, predictions, None), None


@dataclass(frozen=True)
class CoveredTargets:
    """The intervals of format 3 and before: the middle share of the covered rows' targets."""

    counts: TrainingCounts

    def bounds(self, explanations: Explanations, level: float) -> tuple[np.ndarray, np.ndarray]:
        counts, ends = self.counts, np.full((len(explanations.numbers), 2), np.nan)
        for rule, line in zip(explanations.numbers, ends, strict=True):
            (cover,) = counts.connective.cover(counts.matrix, rule[None])
            if len(targets := counts.targets[unpacked(cover, len(counts.targets)), None]):
                shares = (1 - level) / 2, (1 + level) / 2
                exact = np.quantile(counts.task.decode(targets), shares, method="weibull")
                line[:] = [float(f"{end:.13g}") for end in exact]  # without standardising's error
        return ends[:, 0], ends[:, 1]

    def to_dict(self) -> None:
        return None


def migrated_manifest(manifest: Saved) -> Saved:
    """Before format 4 a SELOR model held its training rows, and did not require support."""
    if manifest["selor_format"] >= 4:
        return manifest
    params = {"require_support": False} | manifest["params"]
    return manifest | {"holds_rows": True, "intervals": None, "params": params}


def migrated_model(model: Any, manifest: Mapping[str, Any]) -> FittedModel:
    """Apply the migrations that need the whole model to one built from `MigratedFiles`."""
    chooser = getattr(model, "chooser", None)
    if isinstance(chooser, SearchChooser) and not chooser.citations:
        model = replace(model, chooser=ChooserWithoutAttributions(**vars(chooser)))
    if model.holds_rows and isinstance(model.task, Regression) and model.intervals is None:
        model = replace(model, intervals=CoveredTargets(model.counts))
    if (version := manifest["selor_format"]) >= 4:
        return model
    schema = model.schema
    if version < 3:  # the schema did not yet list every category that an atom names
        pool = model.counts.pool if isinstance(model, SelorModel) else model.pool
        schema = with_saved_file_description(pool.add_categories_to(schema), manifest["notes"])
    guessed = (column for column in schema.by_name.values() if column.guessed_encoding)
    return model.with_schema(schema.with_columns(map(_with_western_spellings, guessed)))


def _with_western_spellings(column: Column) -> Column:
    """Before format 4, a category that was misread at fit still matched its right spelling."""
    pairs = {
        text.encode(page).decode("cp1252", "replace"): text
        for text in filterfalse(str.isascii, map(str, column.categories))
        for page in (f"cp{number}" for number in (1250, 1254, 1257))
        if text.encode(page, "ignore").decode(page) == text
    }
    others = sorted(pair for pair in pairs.items() if pair[0] not in map(str, column.categories))
    return replace(column, respellings=tuple(others))


def with_saved_file_description(schema: Schema, notes: Mapping[str, Any]) -> Schema:
    """Add to a schema the description of the training file that `selor fit` kept in the notes."""
    match notes.get("reading"):
        case {"columns": {"columns": [*read]} as file, "target": {"columns": [target]}}:
            gaps = file.get("gaps", [])
        case _:
            return schema
    if not {saved["name"] for saved in read}.issuperset(schema.kinds):
        return schema  # the notes were copied from another model
    # Old notes lack two facts, so assume that the encoding was a guess, and that any column may
    # hold the codes for a missing value.
    shared = {"gaps": gaps, "from_file": True, "spelt_gaps": True, "guessed_encoding": True}
    columns = [
        Column.from_dict(saved | shared | {"missing": [*saved.get("missing", ()), *gaps]})
        for saved in [*read, target]
    ]
    dialect = Dialect(file["delimiter"])
    schema = schema.with_spellings_of(Schema.of(columns, target=target["name"], dialect=dialect))
    described = []
    for name, column in schema.by_name.items():
        listed = next(noted for noted in columns if noted.name == name).with_typed_categories()
        # Unreadable cells (strays) were not counted, but each became a missing cell.
        strays = column.profile.missing if column.profile and column.kind in ORDERED_KINDS else 0.0
        spelling = _SPELLINGS.get(column.convention or "", "")
        column = replace(column, strays=strays, odd_spelling=spelling)
        described.append(column.with_categories(listed.categories))
    return schema.with_columns(described)
