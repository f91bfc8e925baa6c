"""Table 14: explanations before and after edits to a text."""

from difflib import SequenceMatcher

import pandas as pd

from selor.backbones.features import Featuriser
from selor.backbones.networks.base_model import BaseModel
from selor.data.rows import Rows
from selor.io.files import SavedFiles
from selor.loading.load import load_model
from workflow.lib.present.results import Results, carrier, table_script

TITLE = "Table 14: explanations before and after edits to a text"
NEEDS = f"a SELOR in methods, and {carrier('edits', 'a text data set')}"
CAPTION = (
    "The sentences were written for this project, and are in no data set. Each case's first text "
    "is the original; an edit shows the new words in capitals. A probability is that of the "
    "predicted class, and the support is the number of training rows that the rule covers."
)
COLUMNS = {
    "method": "Method",
    "case": "Case",
    "marked": "Text",
    "rule": "Explanation",
    "prediction": "Prediction",
    "probability": "Probability",
    "support": "Support",
    "base_prediction": "Base's prediction",
    "base_probability": "Base's probability",
}


def _marked(original: str, edited: str) -> str:
    words = edited.split()
    kept = SequenceMatcher(None, original.split(), words, autojunk=False).get_matching_blocks()
    same = {index for _, start, size in kept for index in range(start, start + size)}
    return " ".join(word if index in same else word.upper() for index, word in enumerate(words))


@table_script(TITLE, NEEDS)
def main(results: Results) -> None:
    texts = pd.DataFrame(
        {"case": number, "text": text, "marked": _marked(case[0], text)}
        for number, case in enumerate(results.settings["cases"], start=1)
        for text in case
    )
    records = []
    for run in results.runs:
        model = load_model(results.file("model", run))
        schema = model.counts.schema
        rows = pd.DataFrame({schema.columns("text")[0]: texts["text"]})
        rows = rows.reindex(columns=list(schema.kinds))
        featuriser = Featuriser.load(SavedFiles(results.file("features", run)))
        base = BaseModel.load(results.file("base", run), featuriser)
        probabilities = base.predict(featuriser.transform(Rows(rows, schema)))
        answers = model.explain(rows).to_frame(index=False)
        answers["base_prediction"] = model.counts.task.decode(probabilities)
        answers["base_probability"] = probabilities.max(axis=1)
        records.append(results.records(run, texts.join(answers)))
    frame = pd.concat(records)
    results.write(CAPTION, frame.drop(columns="marked"), results.panels(frame, COLUMNS))
