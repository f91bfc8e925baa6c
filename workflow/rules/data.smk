rule download_data:
    """Download a data set. The job is local, because compute nodes often have no network."""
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
        **stage("download_data", settings.download),
    script:
        "../scripts/stages/download_data.py"


rule read_data:
    """Read a data set's files into one labelled table, and record their checksums."""
    input:
        download=lambda w: [] if settings.local_files(w) else place("{dataset}/download", w),
    output:
        data=directory(f"{WORK}/{{dataset}}/data"),
    log:
        f"{LOGS}/read_data/{{dataset}}.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **stage("read_data", settings.reading),
    script:
        "../scripts/stages/read_data.py"


rule split_data:
    """Split the rows into training, validation and test sets, which all seeds and methods share."""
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
        **stage("split_data", settings.split),
    script:
        "../scripts/stages/split_data.py"


rule fetch_encoder:
    """Copy a Hugging Face model into the results, so that training needs no network."""
    output:
        folder=directory(f"{WORK}/{ENCODER}"),
    log:
        f"{LOGS}/fetch_encoder/{{variant}}{{backbone}}.log",
    localrule: True
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **stage("fetch_encoder", settings.encoder),
    script:
        "../scripts/stages/fetch_encoder.py"
