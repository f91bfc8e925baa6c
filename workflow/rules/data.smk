rule download_data:
    """Fetch a data set that is not on this machine. Compute nodes often have no network."""
    output:
        folder=directory(f"{WORK}/{{dataset}}/download"),
    log:
        f"{LOGS}/download_data/{{dataset}}.log",
    localrule: True
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
    params:
        settings=settings.download,
        code=code("download_data"),
    script:
        "../scripts/download_data.py"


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
    threads: 1
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
    params:
        settings=settings.reading,
        code=code("read_data"),
    script:
        "../scripts/read_data.py"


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
    threads: 1
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
    params:
        settings=settings.split,
        code=code("split_data"),
    script:
        "../scripts/split_data.py"


rule fetch_encoder:
    """Copy a Hugging Face model into the results, so that training needs no network."""
    output:
        folder=directory(f"{WORK}/_encoders/{{backbone}}"),
    log:
        f"{LOGS}/fetch_encoder/{{backbone}}.log",
    localrule: True
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
    params:
        settings=settings.encoder,
        code=code("fetch_encoder"),
    script:
        "../scripts/fetch_encoder.py"
