# Reproduces "Self-explaining deep models with logic rule reasoning" (Lee et al., NeurIPS 2022).

from snakemake.utils import min_version

min_version("9.27")

from workflow.lib.dag.config import ROOT, resolved

# config.yaml explains every setting.
config = resolved(config)


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/base.smk"
include: "workflow/rules/selor.smk"
include: "workflow/rules/baselines.smk"
include: "workflow/rules/experiments.smk"
include: "workflow/rules/marks.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/tables.smk"
include: "workflow/rules/report.smk"


rule all:
    """Every table and figure, the rater sheets, metrics.csv and report.html."""
    input:
        [list(files.values()) for files in FILES.values()],
        [rules.study_sheets.output, rules.metrics.output, rules.report.output],
