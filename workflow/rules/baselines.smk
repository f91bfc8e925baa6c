rule fit_reference:
    """The majority class, or a strong ordinary model: boosted trees or logistic regression."""
    input:
        split=rules.split_data.output.split,
    output:
        answers=f"{WORK}/{SEEDED}/{{method,majority|reference}}/answers.parquet",
    log:
        f"{LOGS}/fit_reference/{SEEDED}/{{method}}.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
    params:
        code=code("fit_reference"),
    script:
        "../scripts/fit_reference.py"


rule fit_forest:
    """The random forest whose paths are RCN's rules."""
    input:
        split=rules.split_data.output.split,
    output:
        answers=f"{WORK}/{SEEDED}/forest/answers.parquet",
    log:
        f"{LOGS}/fit_forest/{SEEDED}.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
    params:
        settings=settings.forest,
        code=code("fit_forest"),
    script:
        "../scripts/fit_forest.py"


rule train_senn:
    """Train SENN with its robustness loss, and explain the test rows."""
    input:
        split=rules.split_data.output.split,
        features=rules.featurise.output.features,
        encoder=encoder,
    output:
        answers=f"{WORK}/{SEEDED}/senn/answers.parquet",
        training=f"{WORK}/{SEEDED}/senn/training.json",
    log:
        f"{LOGS}/train_senn/{SEEDED}.log",
    conda:
        CONDA
    threads: machine.threads
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
        gpu=machine.gpu,
    params:
        settings=settings.senn,
        code=code("train_senn"),
    script:
        "../scripts/train_senn.py"


rule train_rcn:
    """Train RCN on a forest's rules, and explain the test rows."""
    input:
        split=rules.split_data.output.split,
        features=rules.featurise.output.features,
        encoder=encoder,
    output:
        answers=f"{WORK}/{SEEDED}/rcn/answers.parquet",
        training=f"{WORK}/{SEEDED}/rcn/training.json",
    log:
        f"{LOGS}/train_rcn/{SEEDED}.log",
    conda:
        CONDA
    threads: machine.threads
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
        gpu=machine.gpu,
    params:
        settings=settings.rcn,
        code=code("train_rcn"),
    script:
        "../scripts/train_rcn.py"


rule run_lime:
    """Explain the base model's answers to the first test rows with LIME."""
    input:
        split=rules.split_data.output.split,
        features=rules.featurise.output.features,
        base=rules.train_base.output.model,
    output:
        answers=f"{WORK}/{SEEDED}/lime/answers.parquet",
    log:
        f"{LOGS}/run_lime/{SEEDED}.log",
    conda:
        CONDA
    threads: machine.threads
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
        gpu=machine.gpu,
    params:
        settings=settings.lime,
        code=code("run_lime"),
    script:
        "../scripts/run_lime.py"


rule run_anchor:
    """Explain the base model's answers to the first test rows with Anchor."""
    input:
        split=rules.split_data.output.split,
        features=rules.featurise.output.features,
        base=rules.train_base.output.model,
    output:
        answers=f"{WORK}/{SEEDED}/anchor/answers.parquet",
    log:
        f"{LOGS}/run_anchor/{SEEDED}.log",
    conda:
        CONDA
    threads: machine.threads
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
        gpu=machine.gpu,
    params:
        settings=settings.anchor,
        code=code("run_anchor"),
    script:
        "../scripts/run_anchor.py"
