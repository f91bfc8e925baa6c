# Each table's script says what it shows. `runs` are those of the rules that follow it.


def table(name):
    path = f"{RESULTS}/tables/{name}"
    csv = report(f"{path}.csv", category="Tables")
    return {"csv": csv, "md": f"{path}.md", "tex": f"{path}.tex"}


runs = Selection(plan, plan.first(None, ["majority"]))


rule table8:
    input:
        split=runs.splits,
    output:
        **table("table8"),
    log:
        f"{LOGS}/table8.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=runs.settings(),
        code=code("tables/table8"),
    script:
        "../scripts/tables/table8.py"


runs = Selection(plan, plan.main())


rule table9:
    input:
        split=runs.splits,
        answers=runs.answers,
    output:
        **table("table9"),
    log:
        f"{LOGS}/table9.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=runs.settings(epochs=plan.epochs()),
        code=code("tables/table9"),
    script:
        "../scripts/tables/table9.py"


rule table_pr_auc:
    input:
        split=runs.splits,
        answers=runs.answers,
    output:
        **table("table_pr_auc"),
    log:
        f"{LOGS}/table_pr_auc.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=runs.settings(),
        code=code("tables/table_pr_auc"),
    script:
        "../scripts/tables/table_pr_auc.py"


rule collect_metrics:
    input:
        split=runs.splits,
        answers=runs.answers,
    output:
        metrics=report(f"{RESULTS}/metrics.csv", category="Metrics"),
        predictions=directory(f"{RESULTS}/predictions"),
    log:
        f"{LOGS}/collect_metrics.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=runs.settings(),
        code=code("tables/collect_metrics"),
    script:
        "../scripts/tables/collect_metrics.py"


runs = Selection(plan, plan.main(["forest", *plan.selors]))


rule table11:
    input:
        split=runs.splits,
        answers=runs.answers,
    output:
        **table("table11"),
    log:
        f"{LOGS}/table11.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=runs.settings(),
        code=code("tables/table11"),
    script:
        "../scripts/tables/table11.py"


runs = Selection(plan, plan.first(None, ["base", *plan.explaining]))


rule table_explanations:
    input:
        split=runs.splits,
        answers=runs.answers,
    output:
        **table("table_explanations"),
    log:
        f"{LOGS}/table_explanations.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=runs.settings(rows=config["explainers"]["rows"]),
        code=code("tables/table_explanations"),
    script:
        "../scripts/tables/table_explanations.py"


rule table_validity:
    input:
        split=runs.splits,
        answers=runs.answers,
        scores=[
            f"{WORK}/{folder}/{batch}.parquet"
            for folder in plan.made_tables()
            for batch in fits.tested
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
        settings=runs.settings(validity=EXPERIMENTS["validity"]),
        code=code("tables/table_validity"),
    script:
        "../scripts/tables/table_validity.py"


runs = Selection(plan, plan.connectives())


rule table_connectives:
    input:
        split=runs.splits,
        answers=runs.answers,
    output:
        **table("table_connectives"),
    log:
        f"{LOGS}/table_connectives.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=runs.settings(),
        code=code("tables/table_connectives"),
    script:
        "../scripts/tables/table_connectives.py"


runs = Selection(plan, plan.stability())


rule table_stability:
    input:
        split=runs.splits,
        answers=runs.answers,
    output:
        **table("table_stability"),
    log:
        f"{LOGS}/table_stability.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=runs.settings(),
        code=code("tables/table_stability"),
    script:
        "../scripts/tables/table_stability.py"


runs = Selection(
    plan, [run for run in plan.first("edits", plan.selors) if plan.is_text(run.dataset)]
)


rule table14:
    input:
        split=runs.splits,
        model=runs.files("model"),
    output:
        **table("table14"),
    log:
        f"{LOGS}/table14.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=runs.settings(cases=EXPERIMENTS["edits"]["cases"]),
        code=code("tables/table14"),
    script:
        "../scripts/tables/table14.py"


runs = Selection(plan, plan.first("clusters", plan.selors))


rule table_clusters:
    input:
        split=runs.splits,
        answers=runs.answers,
        model=runs.files("model"),
        embeddings=runs.paths(SEEDED + "/base/embeddings.safetensors"),
    output:
        **table("table_clusters"),
    log:
        f"{LOGS}/table_clusters.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=runs.settings(count=EXPERIMENTS["clusters"]["count"]),
        code=code("tables/table_clusters"),
    script:
        "../scripts/tables/table_clusters.py"


bans = EXPERIMENTS["steering"]["ban"]
runs = Selection(
    plan, [run for run in plan.first("steering", plan.selors) if bans.get(run.dataset)]
)


rule table_steering:
    input:
        split=runs.splits,
        answers=runs.answers,
        model=runs.files("model"),
    output:
        **table("table_steering"),
    log:
        f"{LOGS}/table_steering.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=runs.settings(ban=bans),
        code=code("tables/table_steering"),
    script:
        "../scripts/tables/table_steering.py"


runs = Selection(plan, plan.first("cost", ["base"]))


rule table_cost:
    input:
        **{
            f"cost_{n}": runs.paths(f"{SEEDED}/cost/{name}.parquet")
            for n, name in enumerate(fits.timed)
        },
        split=runs.splits,
    output:
        **table("table_cost"),
    log:
        f"{LOGS}/table_cost.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=runs.settings(),
        code=code("tables/table_cost"),
    script:
        "../scripts/tables/table_cost.py"


runs = Selection(plan, plan.regression())


rule table_regression:
    input:
        split=runs.splits,
        answers=runs.answers,
    output:
        **table("table_regression"),
    log:
        f"{LOGS}/table_regression.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=runs.settings(),
        code=code("tables/table_regression"),
    script:
        "../scripts/tables/table_regression.py"


rule table6:
    input:
        **ratings("table6"),
    output:
        **table("table6"),
    log:
        f"{LOGS}/table6.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings={"study": "table6"},
        code=code("tables/ratings"),
    script:
        "../scripts/tables/ratings.py"


use rule table6 as table10 with:
    input:
        **ratings("table10"),
    output:
        **table("table10"),
    log:
        f"{LOGS}/table10.log",
    params:
        settings={"study": "table10"},
        code=code("tables/ratings"),


use rule table6 as table12 with:
    input:
        **ratings("table12"),
    output:
        **table("table12"),
    log:
        f"{LOGS}/table12.log",
    params:
        settings={"study": "table12"},
        code=code("tables/ratings"),


use rule table6 as table13 with:
    input:
        **ratings("table13"),
    output:
        **table("table13"),
    log:
        f"{LOGS}/table13.log",
    params:
        settings={"study": "table13"},
        code=code("tables/ratings"),


runs = Selection(
    plan,
    main=plan.main(["base", "forest", "senn", "rcn", "selor"]),
    noise=plan.sweep("noise", ["base", "selor"]),
    connectives=plan.connectives(),
    **{name: plan.sweep(name, ["selor"]) for name in ("rules", "length", "words")},
)


rule table_claims:
    input:
        split=runs.splits,
        answers=runs.answers,
        figure5=rules.draw_figure5.output.csv,
        table_stability=rules.table_stability.output.csv,
        table_cost=rules.table_cost.output.csv,
        table10=rules.table10.output.csv,
    output:
        **table("table_claims"),
    log:
        f"{LOGS}/table_claims.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=runs.settings(
            defaults={
                "rules": config["sampling"]["rules"],
                "length": config["max_length"],
                "words": config["atoms"]["words"],
            }
        ),
        code=code("tables/table_claims"),
    script:
        "../scripts/tables/table_claims.py"
