rule draw_figure1b:
    """The raters' judgement of explanations (human precision) against the model's confidence."""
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
        **made_by("figures/figure1b"),
    script:
        "../scripts/{params.script}.py"


rule draw_figure5:
    """The consequent estimator's score against the length of the rule."""
    input:
        **ESTIMATOR_RUNS.inputs("split", "estimator_scores"),
    output:
        **figure("figure5"),
    log:
        f"{LOGS}/figure5.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("figures/figure5", ESTIMATOR_RUNS),
    script:
        "../scripts/{params.script}.py"


RULE_COUNT_RUNS = select(rules=plan.sweep("rules", ["selor"]) + plan.bases("rules"))


rule draw_figure6:
    """SELOR's macro-F1 against the number of rules that pretrain its estimator."""
    input:
        **RULE_COUNT_RUNS.inputs("split", "answers"),
    output:
        **figure("figure6"),
    log:
        f"{LOGS}/figure6.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("figures/figure6", RULE_COUNT_RUNS),
    script:
        "../scripts/{params.script}.py"


SIZE_RUNS = select(**{n: plan.sweep(n, plan.selors) + plan.bases(n) for n in ("length", "words")})


rule draw_figure7:
    """SELOR's macro-F1 against the rule length and the number of atoms."""
    input:
        **SIZE_RUNS.inputs("split", "answers"),
    output:
        **figure("figure7"),
    log:
        f"{LOGS}/figure7.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("figures/figure7", SIZE_RUNS),
    script:
        "../scripts/{params.script}.py"


NOISE_METHODS = [*plan.scored(["base", *plan.self_explaining]), *plan.custom]
NOISE_RUNS = select(plan.sweep("noise", NOISE_METHODS))


rule draw_figure_noise:
    """Each method's macro-F1 against the share of flipped training labels."""
    input:
        **NOISE_RUNS.inputs("split", "answers"),
    output:
        **figure("figure_noise"),
    log:
        f"{LOGS}/figure_noise.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("figures/figure_noise", NOISE_RUNS),
    script:
        "../scripts/{params.script}.py"


rule draw_figure_reported:
    """Our macro-F1 beside the paper's, on each data set that both have."""
    input:
        **MAIN_RUNS.inputs("split", "answers"),
    output:
        **figure("figure_reported"),
    log:
        f"{LOGS}/figure_reported.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("figures/figure_reported", MAIN_RUNS),
    script:
        "../scripts/{params.script}.py"


MARKED_SWEEPS = select(confidence=MARKED_RUNS.runs, **plan.marked_sweeps())
MARKED_SEEDS = EXPERIMENTS["rationales"]["sweep_seeds"] or config["sweep_seeds"]


rule draw_figure_rationales:
    """The share of cited words that readers marked, by confidence, rule length and atom count."""
    input:
        **MARKED_SWEEPS.inputs("split", "marked"),
        answers=MARKED_SWEEPS.files("marked.parquet"),
    output:
        **figure("figure_rationales"),
    log:
        f"{LOGS}/figure_rationales.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("figures/figure_rationales", MARKED_SWEEPS, sweep_seeds=MARKED_SEEDS),
    script:
        "../scripts/{params.script}.py"


rule publish_figure:
    """Copy a figure out of `work/`. Deleting the copy rebuilds neither figure nor report."""
    input:
        **figure("{figure}"),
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
