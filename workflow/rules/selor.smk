rule build_atoms:
    """Choose the atoms, and work out which training rows satisfy each."""
    input:
        split=split,
    output:
        counts=directory(f"{WORK}/{ATOMS}/counts"),
    log:
        f"{LOGS}/build_atoms/{ATOMS}.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **stage("build_atoms", settings.atoms),
    script:
        "../scripts/stages/build_atoms.py"


rule sample_rules:
    """Draw frequent rules of each length, balanced by class, to pretrain the estimator."""
    input:
        counts=atom_counts,
    output:
        sample=f"{WORK}/{SAMPLE}/sampled_rules.parquet",
    log:
        f"{LOGS}/sample_rules/{SAMPLE}.log",
    conda:
        CONDA
    resources:
        **machine.needs(trainings=0.5),
    params:
        **stage("sample_rules", settings.sampling),
    script:
        "../scripts/stages/sample_rules.py"


rule pretrain_estimator:
    """Train the consequent estimator to predict each sampled rule's class shares and coverage."""
    input:
        counts=atom_counts,
        sample=partial(place, f"{SAMPLE}/sampled_rules.parquet"),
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
        **stage("pretrain_estimator", settings.estimator),
    script:
        "../scripts/stages/pretrain_estimator.py"


rule train_generator:
    """Train the antecedent generator, with the frozen estimator scoring the rules that it picks."""
    input:
        split=split,
        features=features,
        base=base_model,
        counts=atom_counts,
        estimator=trained_estimator,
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
        **stage("train_generator", fits.generator),
    script:
        "../scripts/stages/train_generator.py"


rule explain_selor:
    """Save the model for `selor.load`, and explain the test rows with the saved copy."""
    input:
        split=split,
        features=features,
        counts=atom_counts,
        estimator=trained_estimator,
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
        **stage("explain_selor", settings.saved),
    script:
        "../scripts/stages/explain_selor.py"


rule fit_additive:
    """Fit Additive SELOR, in which the weights of a rule's atoms take the estimator's place."""
    input:
        split=split,
        features=features,
        base=base_model,
        embeddings=base_embeddings,
        counts=atom_counts,
    output:
        model=directory(f"{WORK}/{ADDITIVE}/model"),
        answers=f"{WORK}/{ADDITIVE}/answers.parquet",
        training=f"{WORK}/{ADDITIVE}/training.json",
    log:
        f"{LOGS}/fit_additive/{ADDITIVE}.log",
    wildcard_constraints:
        method="selor_additive",
    conda:
        CONDA
    threads: machine.threads
    resources:
        **machine.needs(trainings=0.5, gpu=True),
    params:
        **stage("fit_additive", fits.additive),
    script:
        "../scripts/stages/fit_additive.py"


rule fit_counted:
    """Fit Counted SELOR, which uses exact counts to find rules that match the base model."""
    input:
        split=split,
        features=features,
        base=base_model,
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
        **stage("fit_counted", fits.counted),
    script:
        "../scripts/stages/fit_counted.py"
