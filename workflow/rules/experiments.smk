rule score_estimator:
    """Score the estimator on held-out rules, beside one trained on single atoms (NE-1)."""
    input:
        evidence=rules.build_atoms.output.evidence,
        sample=rules.sample_rules.output.sample,
        embeddings=rules.train_base.output.embeddings,
        estimator=rules.pretrain_estimator.output.estimator,
    output:
        scores=f"{WORK}/{NEURAL}/estimator_scores.parquet",
    log:
        f"{LOGS}/score_estimator/{NEURAL}.log",
    conda:
        CONDA
    threads: machine.threads
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
        gpu=machine.gpu,
    params:
        settings=settings.estimator,
        code=code("score_estimator"),
    script:
        "../scripts/score_estimator.py"


rule measure_cost:
    """Time each method, while no other job runs on the machine."""
    input:
        split=rules.split_data.output.split,
        features=rules.featurise.output.features,
        base=rules.train_base.output.model,
        encoder=encoder,
    output:
        cost=f"{WORK}/{SEEDED}/cost.parquet",
    log:
        f"{LOGS}/measure_cost/{SEEDED}.log",
    conda:
        CONDA
    threads: machine.threads_alone
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
        gpu=machine.gpu,
        slurm_extra="--exclusive",
    params:
        settings=settings.cost,
        code=code("measure_cost"),
    script:
        "../scripts/measure_cost.py"


rule recover_planted_rule:
    """Fit every explaining method to a table whose true rule is known."""
    output:
        scores=f"{WORK}/_planted/{{planted,xor|conjunction}}/seed{{seed}}.parquet",
    log:
        f"{LOGS}/recover_planted_rule/{{planted}}/seed{{seed}}.log",
    conda:
        CONDA
    threads: machine.threads
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
        gpu=machine.gpu,
    params:
        settings=settings.validity,
        code=code("recover_planted_rule"),
    script:
        "../scripts/recover_planted_rule.py"


rule add_noise_columns:
    """Fit every explaining method to a real table with columns of noise added."""
    input:
        split=rules.split_data.output.split,
    output:
        scores=f"{WORK}/{SPLIT}/added_noise/seed{{seed}}.parquet",
    log:
        f"{LOGS}/add_noise_columns/{SPLIT}/seed{{seed}}.log",
    conda:
        CONDA
    threads: machine.threads
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
        gpu=machine.gpu,
    params:
        settings=settings.validity,
        code=code("add_noise_columns"),
    script:
        "../scripts/add_noise_columns.py"
