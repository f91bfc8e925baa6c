# Targets other than the tables, whose rules are targets already. Each lists all of its files, so
# that Snakemake rebuilds any one that is missing.
TARGETS = {
    **{name: expand(rules.publish_figure.output, figure=name) for name in FIGURES},
    "study_sheets": list(rules.write_study_sheets.output),
    "metrics": list(rules.collect_metrics.output),
    "report": list(rules.write_report.output),
}


for target, files in TARGETS.items():

    rule:
        name:
            target
        input:
            files,
