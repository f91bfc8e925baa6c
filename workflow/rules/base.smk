rule featurise:
    """Encode or tokenise every row once; a frozen encoder also embeds it."""
    input:
        split=rules.split_data.output.split,
        encoder=encoder,
    output:
        features=directory(f"{WORK}/{FEATURES}"),
    log:
        f"{LOGS}/featurise/{FEATURES}.log",
    conda:
        CONDA
    threads: machine.threads
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
        gpu=machine.gpu_if_frozen,
    params:
        settings=settings.features,
        code=code("featurise"),
    script:
        "../scripts/featurise.py"


rule train_base:
    """Train the backbone with a plain head."""
    input:
        split=rules.split_data.output.split,
        features=rules.featurise.output.features,
        encoder=encoder,
    output:
        model=f"{WORK}/{SEEDED}/base/base.safetensors",
        embeddings=f"{WORK}/{SEEDED}/base/embeddings.safetensors",
        answers=f"{WORK}/{SEEDED}/base/answers.parquet",
        training=f"{WORK}/{SEEDED}/base/training.json",
    log:
        f"{LOGS}/train_base/{SEEDED}.log",
    conda:
        CONDA
    threads: machine.threads
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
        gpu=machine.gpu,
    params:
        settings=settings.base,
        code=code("train_base"),
    script:
        "../scripts/train_base.py"
