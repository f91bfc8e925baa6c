rule featurise:
    """Encode or tokenise every row once. With a frozen encoder, also compute its embedding."""
    input:
        split=split,
        encoder=encoder,
    output:
        features=directory(f"{WORK}/{FEATURES}"),
    log:
        f"{LOGS}/featurise/{FEATURES}.log",
    conda:
        CONDA
    threads: machine.threads
    resources:
        **machine.needs(trainings=0.2, gpu="frozen"),
    params:
        **stage("featurise", settings.features),
    script:
        "../scripts/stages/featurise.py"


rule fine_tune_encoder:
    """Fine-tune an encoder once. All seeds and methods then use it with frozen weights."""
    input:
        split=split,
        encoder=partial(place, ENCODER),
    output:
        folder=directory(f"{WORK}/{TUNED}/encoder"),
    log:
        f"{LOGS}/fine_tune_encoder/{TUNED}.log",
    conda:
        CONDA
    threads: machine.threads
    resources:
        **machine.needs(trainings=1, gpu=True),
    params:
        **stage("fine_tune_encoder", settings.fine_tuning),
    script:
        "../scripts/stages/fine_tune_encoder.py"


use rule featurise as featurise_fine_tuned with:
    output:
        features=directory(f"{WORK}/{TUNED}/features"),
    log:
        f"{LOGS}/featurise/{TUNED}.log",
    resources:
        **machine.needs(trainings=1, gpu=True),


rule train_base:
    """Train the base model, which is the backbone with an ordinary prediction layer."""
    input:
        split=split,
        features=features,
        encoder=encoder,
    output:
        model=f"{WORK}/{SEEDED}/{{method}}/base.safetensors",
        embeddings=f"{WORK}/{SEEDED}/{{method}}/embeddings.safetensors",
        answers=f"{WORK}/{SEEDED}/{{method}}/answers.parquet",
        training=f"{WORK}/{SEEDED}/{{method}}/training.json",
    log:
        f"{LOGS}/train_{{method}}/{SEEDED}.log",
    wildcard_constraints:
        method="base",
    conda:
        CONDA
    threads: machine.threads
    resources:
        **machine.needs(trainings=1, gpu=True),
    params:
        **stage("train_base", fits.settings),
    script:
        "../scripts/stages/train_base.py"


rule embed_pretrained:
    """Embed the training rows with the encoder before fine-tuning. All seeds share the result."""
    input:
        split=split,
        features=features,
        encoder=encoder,
    output:
        embeddings=f"{WORK}/{PRETRAINED}.safetensors",
    log:
        f"{LOGS}/embed_pretrained/{FEATURES}.log",
    conda:
        CONDA
    threads: machine.threads
    resources:
        **machine.needs(trainings=0.2, gpu=True),
    params:
        **stage("embed_pretrained", settings.precision),
    script:
        "../scripts/stages/embed_pretrained.py"
