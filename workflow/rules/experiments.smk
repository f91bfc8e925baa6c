rule score_estimator:
    """Score the estimator, and one trained on single atoms (NE-1), on held-out rules."""
    input:
        counts=atom_counts,
        sample=partial(place, f"{SAMPLE}/sampled_rules.parquet"),
        embeddings=row_embeddings,
        estimator=trained_estimator,
    output:
        scores=f"{WORK}/{NEURAL}/estimator_scores.parquet",
    log:
        f"{LOGS}/score_estimator/{NEURAL}.log",
    conda:
        CONDA
    threads: machine.threads
    resources:
        **machine.needs(pretrainings=0.5, gpu=True),
    params:
        **stage("score_estimator", settings.estimator),
    script:
        "../scripts/stages/score_estimator.py"


rule measure_cost:
    """Time each method, while no other job runs on the machine."""
    input:
        split=split,
        features=features,
        base=base_model,
        encoder=encoder,
    output:
        cost=f"{WORK}/{SEEDED}/cost/{{batch}}.parquet",
    log:
        f"{LOGS}/measure_cost/{SEEDED}/{{batch}}.log",
    conda:
        CONDA
    threads: machine.threads_alone
    resources:
        **machine.needs(trainings=1.5, pretrainings=0.2, gpu=True),
        slurm_extra="--exclusive",
    params:
        **stage("measure_cost", fits.cost),
    script:
        "../scripts/stages/measure_cost.py"


rule recover_planted_rule:
    """Fit every explaining method to a table whose true rule is known."""
    output:
        scores=f"{WORK}/_planted/{{planted,xor|conjunction}}/seed{{seed}}/{{batch}}.parquet",
    log:
        f"{LOGS}/recover_planted_rule/{{planted}}/seed{{seed}}/{{batch}}.log",
    conda:
        CONDA
    threads: machine.threads
    resources:
        **machine.needs(trainings=0.5, pretrainings=2, gpu=True),
    params:
        **stage("recover_planted_rule", fits.validity),
    script:
        "../scripts/stages/recover_planted_rule.py"


rule add_noise_columns:
    """Fit every explaining method to a real table to which random columns were added."""
    input:
        split=split,
    output:
        scores=f"{WORK}/{SPLIT}/added_noise/seed{{seed}}/{{batch}}.parquet",
    log:
        f"{LOGS}/add_noise_columns/{SPLIT}/seed{{seed}}/{{batch}}.log",
    conda:
        CONDA
    threads: machine.threads
    resources:
        **machine.needs(trainings=0.5, pretrainings=2, gpu=True),
    params:
        **stage("add_noise_columns", fits.validity),
    script:
        "../scripts/stages/add_noise_columns.py"
