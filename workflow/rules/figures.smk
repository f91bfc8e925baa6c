# Each figure's script says what it shows. `runs` are those of the rule that follows it.


def figure(name):
    return {suffix: f"{WORK}/_figures/{name}.{suffix}" for suffix in ("png", "pdf", "csv", "md")}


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
        code=code("figures/figure1b"),
    script:
        "../scripts/figures/figure1b.py"


runs = Selection(plan, plan.varied(plan.first("estimator", ["selor"]), [{}]))


rule draw_figure5:
    input:
        split=runs.splits,
        estimator_scores=runs.files("estimator_scores.parquet"),
    output:
        **figure("figure5"),
    log:
        f"{LOGS}/figure5.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=runs.settings(),
        code=code("figures/figure5"),
    script:
        "../scripts/figures/figure5.py"


runs = Selection(plan, plan.sweep("rules", ["selor"]))


rule draw_figure6:
    input:
        split=runs.splits,
        answers=runs.answers,
    output:
        **figure("figure6"),
    log:
        f"{LOGS}/figure6.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=runs.settings(),
        code=code("figures/figure6"),
    script:
        "../scripts/figures/figure6.py"


runs = Selection(
    plan, length=plan.sweep("length", plan.selors), words=plan.sweep("words", plan.selors)
)


rule draw_figure7:
    input:
        split=runs.splits,
        answers=runs.answers,
    output:
        **figure("figure7"),
    log:
        f"{LOGS}/figure7.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=runs.settings(),
        code=code("figures/figure7"),
    script:
        "../scripts/figures/figure7.py"


runs = Selection(
    plan, plan.sweep("noise", [*plan.methods(["base"]), *plan.self_explaining, *plan.custom])
)


rule draw_figure_noise:
    input:
        split=runs.splits,
        answers=runs.answers,
    output:
        **figure("figure_noise"),
    log:
        f"{LOGS}/figure_noise.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=runs.settings(),
        code=code("figures/figure_noise"),
    script:
        "../scripts/figures/figure_noise.py"


rule publish_figure:
    """Copy a figure out of `work/`. The report reads the original, so deleting a copy spares it."""
    input:
        png=f"{WORK}/_figures/{{figure}}.png",
        pdf=f"{WORK}/_figures/{{figure}}.pdf",
        csv=f"{WORK}/_figures/{{figure}}.csv",
    output:
        png=report(f"{RESULTS}/figures/{{figure}}.png", category="Figures"),
        pdf=f"{RESULTS}/figures/{{figure}}.pdf",
        csv=f"{RESULTS}/figures/{{figure}}.csv",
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
