# Each figure's script says what it shows. All use the first rule's environment and resources.
# `runs` are those of the rule that follows it.


rule draw_figure1b:
    input:
        **ratings("table6"),
    output:
        **figure("figure1b"),
    log:
        f"{LOGS}/figure1b.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("figures/figure1b", {}),
    script:
        "../scripts/{params.script}.py"


runs = Selection(plan, plan.estimated())


use rule draw_figure1b as draw_figure5 with:
    input:
        split=runs.splits,
        estimator_scores=runs.paths(f"{NEURAL}/estimator_scores.parquet"),
    output:
        **figure("figure5"),
    log:
        f"{LOGS}/figure5.log",
    params:
        **made_by("figures/figure5", runs.settings()),


runs = Selection(plan, rules=plan.sweep("rules", ["selor"]) + plan.bases("rules"))


use rule draw_figure1b as draw_figure6 with:
    input:
        split=runs.splits,
        answers=runs.answers,
    output:
        **figure("figure6"),
    log:
        f"{LOGS}/figure6.log",
    params:
        **made_by("figures/figure6", runs.settings()),


runs = Selection(
    plan, **{name: plan.sweep(name, plan.selors) + plan.bases(name) for name in ("length", "words")}
)


use rule draw_figure1b as draw_figure7 with:
    input:
        split=runs.splits,
        answers=runs.answers,
    output:
        **figure("figure7"),
    log:
        f"{LOGS}/figure7.log",
    params:
        **made_by("figures/figure7", runs.settings()),


runs = Selection(
    plan, plan.sweep("noise", [*plan.scored(["base", *plan.self_explaining]), *plan.custom])
)


use rule draw_figure1b as draw_figure_noise with:
    input:
        split=runs.splits,
        answers=runs.answers,
    output:
        **figure("figure_noise"),
    log:
        f"{LOGS}/figure_noise.log",
    params:
        **made_by("figures/figure_noise", runs.settings()),


runs = Selection(plan, plan.main())


use rule draw_figure1b as draw_figure_reported with:
    input:
        split=runs.splits,
        answers=runs.answers,
    output:
        **figure("figure_reported"),
    log:
        f"{LOGS}/figure_reported.log",
    params:
        **made_by("figures/figure_reported", runs.settings()),


runs = Selection(plan, confidence=plan.seeded(plan.marked(plan.explaining)), **plan.marked_sweeps())
sweep_seeds = EXPERIMENTS["rationales"]["sweep_seeds"] or config["sweep_seeds"]


use rule draw_figure1b as draw_figure_rationales with:
    input:
        **marked(runs),
    output:
        **figure("figure_rationales"),
    log:
        f"{LOGS}/figure_rationales.log",
    params:
        **made_by("figures/figure_rationales", runs.settings(sweep_seeds=sweep_seeds)),


rule publish_figure:
    """Copy a figure out of `work/`. The report reads the original, so deleting a copy spares it."""
    input:
        png=f"{WORK}/_figures/{{figure}}.png",
        pdf=f"{WORK}/_figures/{{figure}}.pdf",
        csv=f"{WORK}/_figures/{{figure}}.csv",
        md=f"{WORK}/_figures/{{figure}}.md",
    output:
        png=report(f"{RESULTS}/figures/{{figure}}.png", category="Figures"),
        pdf=f"{RESULTS}/figures/{{figure}}.pdf",
        csv=f"{RESULTS}/figures/{{figure}}.csv",
        md=f"{RESULTS}/figures/{{figure}}.md",
    log:
        f"{LOGS}/publish_figure/{{figure}}.log",
    localrule: True
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        code=code("figures/publish_figure"),
    script:
        "../scripts/figures/publish_figure.py"
