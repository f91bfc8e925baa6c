# Each kind of baseline has one full rule. Other baselines of that kind reuse it under a new name.
rule fit_reference:
    """Fit a classifier without a backbone, such as the majority class or the reference model."""
    input:
        split=split,
    output:
        answers=f"{WORK}/{SEEDED}/{{method}}/answers.parquet",
    log:
        f"{LOGS}/fit_{{method}}/{SEEDED}.log",
    wildcard_constraints:
        method="majority|reference",
    conda:
        CONDA
    resources:
        **machine.needs(trainings=1),
    params:
        **stage("fit_classifier", fits.settings),
    script:
        "../scripts/stages/fit_classifier.py"


use rule fit_reference as fit_forest with:
    wildcard_constraints:
        method="forest",


use rule fit_reference as fit_rule_list with:
    wildcard_constraints:
        method="rule_list|scorecard",


use rule fit_reference as fit_custom with:
    wildcard_constraints:
        method="|".join(map(re.escape, plan.custom)) or "(?!)",
    threads: machine.threads
    resources:
        **machine.needs(trainings=4, gpu="custom"),


rule train_rcn:
    """Train a network that explains itself, and explain the test rows."""
    input:
        split=split,
        features=features,
        encoder=encoder,
    output:
        network=f"{WORK}/{SEEDED}/{{method}}/network.safetensors",
        answers=f"{WORK}/{SEEDED}/{{method}}/answers.parquet",
        training=f"{WORK}/{SEEDED}/{{method}}/training.json",
    log:
        f"{LOGS}/train_{{method}}/{SEEDED}.log",
    wildcard_constraints:
        method="rcn",
    conda:
        CONDA
    threads: machine.threads
    resources:
        **machine.needs(trainings=1, gpu=True),
    params:
        **stage("fit_with_backbone", fits.network),
    script:
        "../scripts/stages/fit_with_backbone.py"


use rule train_rcn as train_senn with:
    wildcard_constraints:
        method="senn",
    resources:
        **machine.needs(trainings=3, gpu=True),


use rule train_rcn as train_senn_original with:
    wildcard_constraints:
        method="senn_original",


rule run_lime:
    """Explain the base model's answers to the first test rows."""
    input:
        split=split,
        features=features,
        base=base_model,
    output:
        answers=f"{WORK}/{SEEDED}/{{method}}/answers.parquet",
    log:
        f"{LOGS}/run_{{method}}/{SEEDED}.log",
    wildcard_constraints:
        method="lime",
    conda:
        CONDA
    threads: machine.threads
    resources:
        **machine.needs(trainings=0.5, gpu=True),
    params:
        **stage("fit_with_backbone", fits.post_hoc),
    script:
        "../scripts/stages/fit_with_backbone.py"


use rule run_lime as run_anchor with:
    wildcard_constraints:
        method="anchor",
    resources:
        **machine.needs(trainings=3, gpu=True),
