rule table8:
    """The size of each data set's splits."""
    input:
        **select(plan.first(None, ["majority"])).inputs("split"),
    output:
        **table("table8"),
    log:
        f"{LOGS}/table8.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("tables/table8", select(plan.first(None, ["majority"]))),
    script:
        "../scripts/{params.script}.py"


rule table9:
    """Every method's macro-F1, beside the paper's."""
    input:
        **MAIN_RUNS.inputs("split", "answers"),
    output:
        **table("table9"),
    log:
        f"{LOGS}/table9.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("tables/table9", MAIN_RUNS, epochs=plan.epochs()),
    script:
        "../scripts/{params.script}.py"


rule table_comparisons:
    """Every method's difference from SELOR, with its interval."""
    input:
        **select(plan.compared()).inputs("split", "answers"),
    output:
        **table("table_comparisons"),
    log:
        f"{LOGS}/table_comparisons.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("tables/table_comparisons", select(plan.compared())),
    script:
        "../scripts/{params.script}.py"


rule table_sweeps:
    """Macro-F1 at each value of the config's sweeps, and its change from the main run."""
    input:
        **USERS_SWEEPS.inputs("split", "answers"),
    output:
        **table("table_sweeps"),
    log:
        f"{LOGS}/table_sweeps.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("tables/table_sweeps", USERS_SWEEPS),
    script:
        "../scripts/{params.script}.py"


rule table_pr_auc:
    """Every method's areas under the precision-recall and ROC curves."""
    input:
        **MAIN_RUNS.inputs("split", "answers"),
    output:
        **table("table_pr_auc"),
    log:
        f"{LOGS}/table_pr_auc.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("tables/table_pr_auc", MAIN_RUNS),
    script:
        "../scripts/{params.script}.py"


rule metrics:
    """The test scores and predictions of each main run."""
    input:
        **MAIN_RUNS.inputs("split", "answers"),
    output:
        metrics=report(f"{RESULTS}/metrics.csv", category="Metrics"),
        predictions=directory(f"{RESULTS}/predictions"),
    log:
        f"{LOGS}/metrics.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("tables/collect_metrics", MAIN_RUNS),
    script:
        "../scripts/{params.script}.py"


rule table11:
    """SELOR's scores beside those of a random forest."""
    input:
        **select(plan.main(["forest", *plan.selors])).inputs("split", "answers"),
    output:
        **table("table11"),
    log:
        f"{LOGS}/table11.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("tables/table11", select(plan.main(["forest", *plan.selors]))),
    script:
        "../scripts/{params.script}.py"


EXPLAINER_RUNS = select(plan.first(None, ["base", *plan.explaining]) if plan.explaining else [])
VALIDITY_RUNS = select(plan.seeded(EXPLAINER_RUNS.runs))


rule table_explanations:
    """All methods' explanations of the same rows, recounted as rules."""
    input:
        **EXPLAINER_RUNS.inputs("split", "answers"),
    output:
        **table("table_explanations"),
    log:
        f"{LOGS}/table_explanations.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("tables/table_explanations", EXPLAINER_RUNS, rows=config["explainers"]["rows"]),
    script:
        "../scripts/{params.script}.py"


rule table_validity:
    """Whether each method's rules find a planted rule, ignore noise and hold on test rows."""
    input:
        **VALIDITY_RUNS.inputs("split", "answers"),
        scores=[
            f"{WORK}/{t}/{batch}.parquet" for t in plan.synthetic_tables() for batch in fits.tested
        ],
    output:
        **table("table_validity"),
    log:
        f"{LOGS}/table_validity.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("tables/table_validity", VALIDITY_RUNS, validity=EXPERIMENTS["validity"]),
    script:
        "../scripts/{params.script}.py"


rule table_support:
    """How many training rows each method's rules cover, and the estimator's error on them."""
    input:
        **select(plan.explained()).inputs("split", "answers"),
        **ESTIMATOR_RUNS.inputs("estimator_scores"),
    output:
        **table("table_support"),
    log:
        f"{LOGS}/table_support.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("tables/table_support", select(plan.explained()), sampled=ESTIMATOR_RUNS.fields),
    script:
        "../scripts/{params.script}.py"


rule table_rationales:
    """How often human readers marked the words that each method cites."""
    input:
        **MARKED_RUNS.inputs("split", "marked"),
        answers=MARKED_RUNS.files("marked.parquet"),
    output:
        **table("table_rationales"),
    log:
        f"{LOGS}/table_rationales.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("tables/table_rationales", MARKED_RUNS),
    script:
        "../scripts/{params.script}.py"


rule table_connectives:
    """SELOR's macro-F1 under each logical connective."""
    input:
        **select(plan.connectives()).inputs("split", "answers"),
    output:
        **table("table_connectives"),
    log:
        f"{LOGS}/table_connectives.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("tables/table_connectives", select(plan.connectives())),
    script:
        "../scripts/{params.script}.py"


rule table_stability:
    """How much the explanations of different seeds agree."""
    input:
        **select(plan.stability()).inputs("split", "answers"),
        **select(plan.stability()).only(plan.selors).inputs("model"),
    output:
        **table("table_stability"),
    log:
        f"{LOGS}/table_stability.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("tables/table_stability", select(plan.stability())),
    script:
        "../scripts/{params.script}.py"


rule table14:
    """SELOR's explanations of a text before and after it is edited."""
    input:
        **select(plan.edited()).inputs("split", "model"),
        features=[features(run) for run in plan.edited()],
        base=[base_model(run) for run in plan.edited()],
    output:
        **table("table14"),
    log:
        f"{LOGS}/table14.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("tables/table14", select(plan.edited()), cases=EXPERIMENTS["edits"]["cases"]),
    script:
        "../scripts/{params.script}.py"


CLUSTER_RUNS = select(plan.first("clusters", plan.selors))


rule table_clusters:
    """Clusters of test rows that have similar explanations."""
    input:
        **CLUSTER_RUNS.inputs("split", "answers", "model", "embeddings"),
    output:
        **table("table_clusters"),
    log:
        f"{LOGS}/table_clusters.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("tables/table_clusters", CLUSTER_RUNS, count=EXPERIMENTS["clusters"]["count"]),
    script:
        "../scripts/{params.script}.py"


STEERING_RUNS = select(plan.steering())


rule table_steering:
    """What banning an atom does to the rows whose rules cited it."""
    input:
        **STEERING_RUNS.inputs("split", "answers", "model"),
        features=[features(run) for run in STEERING_RUNS.runs],
    output:
        **table("table_steering"),
    log:
        f"{LOGS}/table_steering.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("tables/table_steering", STEERING_RUNS, steering=EXPERIMENTS["steering"]),
    script:
        "../scripts/{params.script}.py"


COST_RUNS = select(plan.first("cost", ["base"]))
COST_FILES = [f"{SEEDED}/cost/{batch}.parquet" for batch in fits.timed]


rule table_cost:
    """The time that each method takes to train and to explain."""
    input:
        **{f"cost_{n}": COST_RUNS.paths(path) for n, path in enumerate(COST_FILES)},
        **COST_RUNS.inputs("split"),
    output:
        **table("table_cost"),
    log:
        f"{LOGS}/table_cost.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("tables/table_cost", COST_RUNS),
    script:
        "../scripts/{params.script}.py"


rule table_regression:
    """SELOR's errors on a numeric target."""
    input:
        **select(plan.regression()).inputs("split", "answers"),
    output:
        **table("table_regression"),
    log:
        f"{LOGS}/table_regression.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("tables/table_regression", select(plan.regression())),
    script:
        "../scripts/{params.script}.py"


for study in ("table3", "table6", "table10", "table12", "table13"):

    rule:
        """The results of one rater study, or the paper's if no sheets were returned."""
        name:
            study
        input:
            **ratings("table10" if study == "table3" else study),
        output:
            **table(study),
        log:
            f"{LOGS}/{study}.log",
        conda:
            CONDA
        resources:
            **machine.needs(),
        params:
            **made_by("tables/ratings", study=study),
        script:
            "../scripts/{params.script}.py"


# The value that each swept setting has in the main runs.
MAIN_VALUES = {
    "rules": config["sampling"]["rules"],
    "length": config["max_length"],
    "words": config["atoms"]["words"],
}
CLAIM_RUNS = select(
    main=plan.main(["base", "forest", "senn", "senn_original", "rcn", "selor"]),
    noise=reach.sweep("noise", ["base", "selor"]),
    connectives=plan.connectives(),
    **{name: reach.sweep(name, ["selor"]) for name in MAIN_VALUES},
)


rule table_claims:
    """Each claim of the paper, with our value and a verdict."""
    input:
        **CLAIM_RUNS.inputs("split", "answers"),
        **ESTIMATOR_RUNS.inputs("estimator_scores"),
        table_stability=rules.table_stability.output.csv,
        table_cost=rules.table_cost.output.csv,
        table10=rules.table10.output.csv,
        table_rationales=rules.table_rationales.output.csv,
    output:
        **table("table_claims"),
        by_seed=f"{WORK}/_claims/claims_by_seed.csv",
    log:
        f"{LOGS}/table_claims.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by(
            "tables/table_claims", CLAIM_RUNS, defaults=MAIN_VALUES, sampled=ESTIMATOR_RUNS.fields
        ),
    script:
        "../scripts/{params.script}.py"
