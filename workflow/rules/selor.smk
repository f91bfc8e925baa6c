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
    threads: 1
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
    params:
        settings=settings.atoms,
        code=code("build_atoms"),
    script:
        "../scripts/build_atoms.py"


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
    threads: 1
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
    params:
        settings=settings.sampling,
        code=code("sample_rules"),
    script:
        "../scripts/sample_rules.py"


rule pretrain_estimator:
    """Teach the consequent estimator the sampled rules' counts."""
    input:
        evidence=rules.build_atoms.output.evidence,
        sample=rules.sample_rules.output.sample,
        embeddings=rules.train_base.output.embeddings,
    output:
        estimator=f"{WORK}/{NEURAL}/estimator.safetensors",
    log:
        f"{LOGS}/pretrain_estimator/{NEURAL}.log",
    conda:
        CONDA
    threads: machine.threads
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
        gpu=machine.gpu,
    params:
        settings=settings.estimator,
        code=code("pretrain_estimator"),
    script:
        "../scripts/pretrain_estimator.py"


rule train_generator:
    """Train the antecedent generator through the frozen estimator."""
    input:
        split=rules.split_data.output.split,
        features=rules.featurise.output.features,
        base=rules.train_base.output.model,
        evidence=rules.build_atoms.output.evidence,
        estimator=rules.pretrain_estimator.output.estimator,
    output:
        generator=f"{WORK}/{NEURAL}/generator.safetensors",
        training=f"{WORK}/{NEURAL}/training.json",
    log:
        f"{LOGS}/train_generator/{NEURAL}.log",
    conda:
        CONDA
    threads: machine.threads
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
        gpu=machine.gpu,
    params:
        settings=settings.generator,
        code=code("train_generator"),
    script:
        "../scripts/train_generator.py"


rule explain_selor:
    """Save the model for `selor.load`, and explain the test rows with the saved copy."""
    input:
        split=rules.split_data.output.split,
        features=rules.featurise.output.features,
        evidence=rules.build_atoms.output.evidence,
        estimator=rules.pretrain_estimator.output.estimator,
        generator=rules.train_generator.output.generator,
    output:
        model=directory(f"{WORK}/{NEURAL}/model"),
        answers=f"{WORK}/{NEURAL}/answers.parquet",
    log:
        f"{LOGS}/explain_selor/{NEURAL}.log",
    conda:
        CONDA
    threads: machine.threads
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
        gpu=machine.gpu,
    params:
        settings=settings.saved,
        code=code("explain_selor"),
    script:
        "../scripts/explain_selor.py"


rule fit_counted:
    """Counted SELOR: search exact counts for the rule that best matches the base model."""
    input:
        split=rules.split_data.output.split,
        features=rules.featurise.output.features,
        base=rules.train_base.output.model,
    output:
        model=directory(f"{WORK}/{COUNTED}/model"),
        answers=f"{WORK}/{COUNTED}/answers.parquet",
    log:
        f"{LOGS}/fit_counted/{COUNTED}.log",
    conda:
        CONDA
    threads: machine.threads
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
        gpu=machine.gpu,
    params:
        settings=settings.counted,
        code=code("fit_counted"),
    script:
        "../scripts/fit_counted.py"
