"""Clusters of test rows with similar explanations."""

import pandas as pd
from safetensors.numpy import load_file

from selor.loading.load import load_model
from selor.neural.consequent import embed_atoms
from workflow.lib.evaluation.clusters import describe_clusters, embed_rules
from workflow.lib.present.results import Results, carrier, table_script

TITLE = "Clusters of explanations"
NEEDS = f"a SELOR in methods, and {carrier('clusters')}"
CAPTION = (
    "k-means over the test rows' rules, each embedded as the mean of its atoms' embeddings under "
    "the base model, least accurate cluster first. Shares are percentages; an atom is followed by "
    "the number of rules that cite it."
)
COLUMNS = {
    "method": "Method",
    "rows": "Rows",
    "accuracy": "Accuracy",
    "positive_share": "Positive labels",
    "length": "Atoms",
    "top_atoms": "Most cited",
}


@table_script(TITLE, NEEDS)
def main(results: Results) -> None:
    records = []
    for run in results.runs:
        counts = load_model(results.file("model", run)).counts
        matrix = counts.matrix_of(results.splits(run).train.rows)
        atoms = embed_atoms(load_file(results.file("embeddings", run))["train"], matrix)
        answers, rules = results.answers(run), results.rules(run)
        clusters = describe_clusters(
            rules,
            embed_rules(rules, counts.pool, atoms),
            (answers["prediction"] == answers["label"]).to_numpy(),
            (answers["label"] == results.positive(run)).to_numpy(),
            results.settings["count"],
            run.seed,
        )
        clusters[["accuracy", "positive_share"]] *= 100
        records.append(results.records(run, clusters))
    frame = pd.concat(records)
    results.write(CAPTION, frame, results.panels(frame, COLUMNS))
