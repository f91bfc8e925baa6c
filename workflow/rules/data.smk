rule download_data:
    """Fetch a data set that is not on this machine. Compute nodes often have no network."""
    output:
        folder=directory(f"{WORK}/{{dataset}}/download"),
    log:
        f"{LOGS}/download_data/{{dataset}}.log",
    localrule: True
    conda:
        CONDA
    resources:
        **machine.needs(trainings=2),
    params:
        settings=settings.download,
        code=code("stages/download_data"),
    script:
        "../scripts/stages/download_data.py"


rule read_data:
    """Read a data set's files into one labelled table, and record their checksums."""
    input:
        download=downloaded,
    output:
        data=directory(f"{WORK}/{{dataset}}/data"),
    log:
        f"{LOGS}/read_data/{{dataset}}.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=settings.reading,
        code=code("stages/read_data"),
    script:
        "../scripts/stages/read_data.py"


rule split_data:
    """Split into training, validation and test rows, alike for all seeds and methods."""
    input:
        data=rules.read_data.output.data,
    output:
        split=directory(f"{WORK}/{SPLIT}/split"),
    log:
        f"{LOGS}/split_data/{SPLIT}.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=settings.split,
        code=code("stages/split_data"),
    script:
        "../scripts/stages/split_data.py"


rule fetch_encoder:
    """Copy a Hugging Face model into the results, so that training needs no network."""
    output:
        folder=directory(f"{WORK}/_encoders/{{backbone}}"),
    log:
        f"{LOGS}/fetch_encoder/{{backbone}}.log",
    localrule: True
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        settings=settings.encoder,
        code=code("stages/fetch_encoder"),
    script:
        "../scripts/stages/fetch_encoder.py"
