"""Table 14: explanations before and after edits to a text."""

from difflib import SequenceMatcher

import pandas as pd

from selor.model.saving import load_model
from workflow.lib.present.results import Results, carrier, table_script

TITLE = "Table 14: explanations before and after edits to a text"
NEEDS = f"a SELOR in methods, and {carrier('edits', 'a text data set')}"
CAPTION = (
    "The sentences were written for this project, and are in no data set. Each case's first text "
    "is the original; an edit shows the new words in capitals."
)
COLUMNS = {
    "method": "Method",
    "case": "Case",
    "marked": "Text",
    "rule": "Explanation",
    "prediction": "Prediction",
}


def _marked(original: str, edited: str) -> str:
    words = edited.split()
    kept = SequenceMatcher(None, original.split(), words, autojunk=False).get_matching_blocks()
    same = {place for _, start, size in kept for place in range(start, start + size)}
    return " ".join(word if place in same else word.upper() for place, word in enumerate(words))


@table_script(TITLE, NEEDS)
def main(results: Results) -> None:
    texts = pd.DataFrame(
        {"case": number, "text": text, "marked": _marked(case[0], text)}
        for number, case in enumerate(results.settings["cases"], start=1)
        for text in case
    )
    records = []
    for each in results.runs:
        model = load_model(results.file("model", each))
        schema = model.evidence.schema
        rows = pd.DataFrame({schema.columns("text")[0]: texts["text"]})
        answers = model.explain(rows.reindex(columns=list(schema.kinds))).to_frame()
        records.append(results.records(each, texts.join(answers)))
    frame = pd.concat(records)
    results.write(CAPTION, frame.drop(columns="marked"), results.panels(frame, COLUMNS))
