"""The schemas of models that were saved in formats 1 and 2."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from selor.columns.column import Column
from selor.columns.kinds import ON_A_LINE
from selor.columns.schema import Dialect, Schema

_SPELLINGS = {",": "9,9", "dmy": "99/99/9999", "mdy": "99/99/9999"}  # by convention


def saved_schema(saved: Mapping[str, Any]) -> Schema:
    """The schema in a model's JSON, of any format. Format 1 has only the kinds."""
    if "schema" in saved:
        return Schema.from_dict(saved["schema"])
    columns = []
    for name, profile in saved.get("profiles", {}).items():
        kind, known = saved["columns"][name], profile["missing"] is not None
        own = {key: profile[key] for key in ("categories", "order", "single")}
        own |= {"spelt_gaps": kind == "category" and bool(profile["missing"])}
        own |= {"name": name, "kind": kind, "profile": profile if known else None}
        columns.append(Column.from_dict(own))
    schema = Schema(saved["columns"]).with_columns(columns)
    texts = (schema.by_name[name] for name in schema.columns("text"))
    return schema.with_columns(replace(own, folds=False) for own in texts)


def with_noted_reading(schema: Schema, notes: Mapping[str, Any], version: int) -> Schema:
    """With the description of its file that `selor fit` kept among a model's notes."""
    match notes.get("reading"):
        case {"columns": {"columns": [*read]} as file, "target": {"columns": [target]}}:
            gaps = file.get("gaps", [])
        case _:
            return schema
    if not {own["name"] for own in read}.issuperset(schema.kinds):  # copied from another model
        return schema
    # The notes tell neither how sure the encoding was, nor which columns held the codes.
    shared = {"gaps": gaps, "from_file": True, "spelt_gaps": True, "guessed_encoding": True}
    columns = [
        Column.from_dict(own | shared | {"missing": [*own.get("missing", ()), *gaps]})
        for own in [*read, target]
    ]
    dialect = Dialect(file["delimiter"], favours_western=version == 1)
    schema = schema.spelt_as(Schema.of(columns, target=target["name"], dialect=dialect))
    described = []
    for name, own in schema.by_name.items():
        listed = next(column for column in columns if column.name == name).with_typed_categories()
        # Strays were not counted, but each became a missing cell.
        strays = own.profile.missing if own.profile and own.kind in ON_A_LINE else 0.0
        own = replace(own, strays=strays, odd_spelling=_SPELLINGS.get(own.convention or "", ""))
        described.append(own.knowing(listed.categories))
    return schema.with_columns(described)
