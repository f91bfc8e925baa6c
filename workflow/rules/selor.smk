rule build_atoms:
    """Choose the atoms, and work out which training rows satisfy each."""
    input:
        split=rules.split_data.output.split,
    output:
        evidence=directory(f"{WORK}/{ATOMS}/evidence"),
    log:
        f"{LOGS}/build_atoms/{ATOMS}.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=settings.atoms,
        code=code("stages/build_atoms"),
    script:
        "../scripts/stages/build_atoms.py"


rule sample_rules:
    """Draw frequent rules of each length, balanced by class, to pretrain the estimator."""
    input:
        evidence=rules.build_atoms.output.evidence,
    output:
        sample=f"{WORK}/{SAMPLE}/sampled_rules.parquet",
    log:
        f"{LOGS}/sample_rules/{SAMPLE}.log",
    conda:
        CONDA
    resources:
        **machine.needs(trainings=0.5),
    params:
        settings=settings.sampling,
        code=code("stages/sample_rules"),
    script:
        "../scripts/stages/sample_rules.py"


rule pretrain_estimator:
    """Teach the consequent estimator the sampled rules' counts."""
    input:
        evidence=rules.build_atoms.output.evidence,
        sample=rules.sample_rules.output.sample,
        embeddings=row_embeddings,
    output:
        estimator=f"{WORK}/{NEURAL}/estimator.safetensors",
    log:
        f"{LOGS}/pretrain_estimator/{NEURAL}.log",
    conda:
        CONDA
    threads: machine.threads
    resources:
        **machine.needs(pretrainings=1, gpu=True),
    params:
        settings=settings.estimator,
        code=code("stages/pretrain_estimator"),
    script:
        "../scripts/stages/pretrain_estimator.py"


rule train_generator:
    """Train the antecedent generator through the frozen estimator."""
    input:
        split=rules.split_data.output.split,
        features=features,
        base=BASE_MODEL,
        evidence=rules.build_atoms.output.evidence,
        estimator=rules.pretrain_estimator.output.estimator,
    output:
        generator=f"{WORK}/{GENERATOR}/generator.safetensors",
        training=f"{WORK}/{GENERATOR}/training.json",
    log:
        f"{LOGS}/train_generator/{GENERATOR}.log",
    conda:
        CONDA
    threads: machine.threads
    resources:
        **machine.needs(trainings=1, pretrainings=1, gpu=True),
    params:
        settings=fits.generator,
        code=code("stages/train_generator"),
    script:
        "../scripts/stages/train_generator.py"


rule explain_selor:
    """Save the model for `selor.load`, and explain the test rows with the saved copy."""
    input:
        split=rules.split_data.output.split,
        features=features,
        evidence=rules.build_atoms.output.evidence,
        estimator=rules.pretrain_estimator.output.estimator,
        generator=rules.train_generator.output.generator,
    output:
        model=directory(f"{WORK}/{GENERATOR}/model"),
        answers=f"{WORK}/{GENERATOR}/answers.parquet",
    log:
        f"{LOGS}/explain_selor/{GENERATOR}.log",
    conda:
        CONDA
    threads: machine.threads
    resources:
        **machine.needs(trainings=0.1, gpu=True),
    params:
        settings=settings.saved,
        code=code("stages/explain_selor"),
    script:
        "../scripts/stages/explain_selor.py"


rule fit_counted:
    """Counted SELOR: search exact counts for the rule that best matches the base model."""
    input:
        split=rules.split_data.output.split,
        features=features,
        base=BASE_MODEL,
    output:
        model=directory(f"{WORK}/{COUNTED}/model"),
        answers=f"{WORK}/{COUNTED}/answers.parquet",
    log:
        f"{LOGS}/fit_counted/{COUNTED}.log",
    wildcard_constraints:
        method="selor_counted",
    conda:
        CONDA
    threads: machine.threads
    resources:
        **machine.needs(trainings=0.2, gpu=True),
    params:
        settings=fits.counted,
        code=code("stages/fit_counted"),
    script:
        "../scripts/stages/fit_counted.py"
