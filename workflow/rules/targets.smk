# A table's rule is its own target. Each of these asks for each of its files, so that any missing one is made again.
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
