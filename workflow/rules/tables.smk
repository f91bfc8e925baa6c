# Each table's script says what it shows. All use the first rule's environment and resources.
# `runs` are those of the rules that follow it.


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
        **made_by("tables/table8", runs.settings()),
    script:
        "../scripts/{params.script}.py"


runs = Selection(plan, plan.main())


use rule table8 as table9 with:
    input:
        split=runs.splits,
        answers=runs.answers,
    output:
        **table("table9"),
    log:
        f"{LOGS}/table9.log",
    params:
        **made_by("tables/table9", runs.settings(epochs=plan.epochs())),


use rule table8 as table_pr_auc with:
    input:
        split=runs.splits,
        answers=runs.answers,
    output:
        **table("table_pr_auc"),
    log:
        f"{LOGS}/table_pr_auc.log",
    params:
        **made_by("tables/table_pr_auc", runs.settings()),


use rule table8 as collect_metrics with:
    input:
        split=runs.splits,
        answers=runs.answers,
    output:
        metrics=report(f"{RESULTS}/metrics.csv", category="Metrics"),
        predictions=directory(f"{RESULTS}/predictions"),
    log:
        f"{LOGS}/collect_metrics.log",
    params:
        **made_by("tables/collect_metrics", runs.settings()),


runs = Selection(plan, plan.main(["forest", *plan.selors]))


use rule table8 as table11 with:
    input:
        split=runs.splits,
        answers=runs.answers,
    output:
        **table("table11"),
    log:
        f"{LOGS}/table11.log",
    params:
        **made_by("tables/table11", runs.settings()),


runs = Selection(plan, plan.first(None, plan.explaining and ["base", *plan.explaining]))


use rule table8 as table_explanations with:
    input:
        split=runs.splits,
        answers=runs.answers,
    output:
        **table("table_explanations"),
    log:
        f"{LOGS}/table_explanations.log",
    params:
        **made_by("tables/table_explanations", runs.settings(rows=config["explainers"]["rows"])),


runs = Selection(plan, plan.seeded(runs.runs))


use rule table8 as table_validity with:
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
    params:
        **made_by("tables/table_validity", runs.settings(validity=EXPERIMENTS["validity"])),


runs = Selection(plan, plan.explained())
sampled = Selection(plan, plan.estimated())


use rule table8 as table_support with:
    input:
        split=runs.splits,
        answers=runs.answers,
        estimator_scores=sampled.paths(f"{NEURAL}/estimator_scores.parquet"),
    output:
        **table("table_support"),
    log:
        f"{LOGS}/table_support.log",
    params:
        **made_by("tables/table_support", runs.settings(sampled=sampled.settings()["runs"])),


runs = Selection(plan, plan.seeded(plan.marked(plan.explaining)))


use rule table8 as table_rationales with:
    input:
        **marked(runs),
    output:
        **table("table_rationales"),
    log:
        f"{LOGS}/table_rationales.log",
    params:
        **made_by("tables/table_rationales", runs.settings()),


runs = Selection(plan, plan.connectives())


use rule table8 as table_connectives with:
    input:
        split=runs.splits,
        answers=runs.answers,
    output:
        **table("table_connectives"),
    log:
        f"{LOGS}/table_connectives.log",
    params:
        **made_by("tables/table_connectives", runs.settings()),


runs = Selection(plan, plan.stability())


use rule table8 as table_stability with:
    input:
        split=runs.splits,
        answers=runs.answers,
        model=Selection(plan, [run for run in runs.runs if run.method in plan.selors]).files(
            "model"
        ),
    output:
        **table("table_stability"),
    log:
        f"{LOGS}/table_stability.log",
    params:
        **made_by("tables/table_stability", runs.settings()),


runs = Selection(plan, plan.edited())


use rule table8 as table14 with:
    input:
        split=runs.splits,
        model=runs.files("model"),
        features=[features(run) for run in runs.runs],
        base=runs.paths(f"{SEEDED}/base/base.safetensors"),
    output:
        **table("table14"),
    log:
        f"{LOGS}/table14.log",
    params:
        **made_by("tables/table14", runs.settings(cases=EXPERIMENTS["edits"]["cases"])),


runs = Selection(plan, plan.first("clusters", plan.selors))


use rule table8 as table_clusters with:
    input:
        split=runs.splits,
        answers=runs.answers,
        model=runs.files("model"),
        embeddings=runs.paths(f"{SEEDED}/base/embeddings.safetensors"),
    output:
        **table("table_clusters"),
    log:
        f"{LOGS}/table_clusters.log",
    params:
        **made_by("tables/table_clusters", runs.settings(count=EXPERIMENTS["clusters"]["count"])),


runs = Selection(plan, plan.steering())


use rule table8 as table_steering with:
    input:
        split=runs.splits,
        answers=runs.answers,
        model=runs.files("model"),
        features=[features(run) for run in runs.runs],
    output:
        **table("table_steering"),
    log:
        f"{LOGS}/table_steering.log",
    params:
        **made_by("tables/table_steering", runs.settings(steering=EXPERIMENTS["steering"])),


runs = Selection(plan, plan.first("cost", ["base"]))


use rule table8 as table_cost with:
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
    params:
        **made_by("tables/table_cost", runs.settings()),


runs = Selection(plan, plan.regression())


use rule table8 as table_regression with:
    input:
        split=runs.splits,
        answers=runs.answers,
    output:
        **table("table_regression"),
    log:
        f"{LOGS}/table_regression.log",
    params:
        **made_by("tables/table_regression", runs.settings()),


use rule table8 as table6 with:
    input:
        **ratings("table6"),
    output:
        **table("table6"),
    log:
        f"{LOGS}/table6.log",
    params:
        **made_by("tables/ratings", {"study": "table6"}),


use rule table8 as table10 with:
    input:
        **ratings("table10"),
    output:
        **table("table10"),
    log:
        f"{LOGS}/table10.log",
    params:
        **made_by("tables/ratings", {"study": "table10"}),


use rule table8 as table12 with:
    input:
        **ratings("table12"),
    output:
        **table("table12"),
    log:
        f"{LOGS}/table12.log",
    params:
        **made_by("tables/ratings", {"study": "table12"}),


use rule table8 as table13 with:
    input:
        **ratings("table13"),
    output:
        **table("table13"),
    log:
        f"{LOGS}/table13.log",
    params:
        **made_by("tables/ratings", {"study": "table13"}),


runs = Selection(
    plan,
    main=plan.main(["base", "forest", "senn", "senn_original", "rcn", "selor"]),
    noise=plan.sweep("noise", ["base", "selor"]),
    connectives=plan.connectives(),
    **{name: plan.sweep(name, ["selor"]) for name in ("rules", "length", "words")},
)


use rule table8 as table_claims with:
    input:
        split=runs.splits,
        answers=runs.answers,
        estimator_scores=sampled.paths(f"{NEURAL}/estimator_scores.parquet"),
        table_stability=rules.table_stability.output.csv,
        table_cost=rules.table_cost.output.csv,
        table10=rules.table10.output.csv,
        table_rationales=rules.table_rationales.output.csv,
    output:
        **table("table_claims"),
        by_seed=f"{WORK}/_claims/claims_by_seed.csv",
    log:
        f"{LOGS}/table_claims.log",
    params:
        **made_by(
            "tables/table_claims",
            runs.settings(
                defaults={
                    "rules": config["sampling"]["rules"],
                    "length": config["max_length"],
                    "words": config["atoms"]["words"],
                },
                sampled=sampled.settings()["runs"],
            ),
        ),
