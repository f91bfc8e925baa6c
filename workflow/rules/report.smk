STUDY_RUNS = select(**plan.rated(reach.sweep))


rule study_sheets:
    """Write the raters' blinded workbooks, and the key that says which method each line shows."""
    input:
        **STUDY_RUNS.inputs("split", "answers"),
    output:
        sheets=directory(f"{RESULTS}/studies/sheets"),
        key=directory(f"{RESULTS}/studies/key"),
    log:
        f"{LOGS}/study_sheets.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=STUDY_RUNS.settings(studies=EXPERIMENTS["studies"], seed=config["seeds"][0]),
        code=code("write_study_sheets"),
    script:
        "../scripts/write_study_sheets.py"


# Every table and figure, in the order in which the report shows them.
EXHIBITS = (
    *("table9", "table_comparisons", "table_sweeps", "figure_sweeps", "figure_reported"),
    *("table_support", "table_stability", "table_rationales", "figure_rationales", "table_claims"),
    *("table8", "table_pr_auc", "table11", "table_explanations", "table_validity"),
    *("figure5", "figure6", "figure7", "table_connectives", "table14", "figure_noise"),
    *("table_clusters", "table_steering", "table_cost", "table_regression"),
    *("table3", "table6", "figure1b", "table10", "table12", "table13"),
)
FIGURES = [name for name in EXHIBITS if name.startswith("figure")]
FILES = {name: figure(name) if name in FIGURES else table(name) for name in EXHIBITS}
CSV_FILES = {name: files["csv"] for name, files in FILES.items()}
TRAINED = of_kind(BASE, NETWORK, *WITH_GENERATOR)
REPORT_RUNS = select(plan.main() + plan.regression()).only(TRAINED)
# These keys do not affect the results, so changing one must not rebuild the report.
HIDDEN_KEYS = (*WHERE_JOBS_RUN, *RECORDING, "results_dir")
SHOWN_CONFIG = {key: value for key, value in config.items() if key not in HIDDEN_KEYS}


rule:
    """Put every table and figure on one offline page, with the config, versions and hardware."""
    name:
        "report"
    input:
        **REPORT_RUNS.inputs("split", "training"),
        example=select(plan.main(["selor"])[:1]).files("answers.parquet"),
        tables=list(CSV_FILES.values()),
        pages=[FILES[name]["md"] for name in EXHIBITS],
        records=record_files(config),
        images=[FILES[name]["png"] for name in FIGURES],
    output:
        html=f"{RESULTS}/report.html",
    log:
        f"{LOGS}/report.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=REPORT_RUNS.settings(config=SHOWN_CONFIG),
        code=code("write_report"),
    script:
        "../scripts/write_report.py"


rule record:
    """Store this run's results in `record_dir`, or add its seeds to an existing record."""
    input:
        unpack(files_to_record),
        **MAIN_RUNS.inputs("split"),
        **MAIN_RUNS.only(TRAINED).inputs("training"),
    log:
        f"{LOGS}/record.log",
    localrule: True
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=lambda wildcards: MAIN_RUNS.settings(
            **record_settings(config, recorded_exhibits(config, CSV_FILES))
        ),
    script:
        "../scripts/record_run.py"
