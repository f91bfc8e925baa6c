rule figure1b:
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


rule figure5:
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


RULE_COUNT_RUNS = Selection.papers_sweeps(reach, ["rules"], ["selor"])


rule figure6:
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


SIZE_RUNS = Selection.papers_sweeps(reach, ["length", "words"], plan.selors)


rule figure7:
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
NOISE_RUNS = Selection.papers_sweeps(reach, ["noise"], NOISE_METHODS)


rule figure_noise:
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


rule figure_reported:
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


rule figure_rationales:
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


USERS_SWEEPS = Selection.users_sweeps(reach)


rule figure_sweeps:
    """Macro-F1 at each value of the config's sweeps."""
    input:
        **USERS_SWEEPS.inputs("split", "answers"),
    output:
        **figure("figure_sweeps"),
    log:
        f"{LOGS}/figure_sweeps.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **made_by("figures/figure_sweeps", USERS_SWEEPS),
    script:
        "../scripts/{params.script}.py"
