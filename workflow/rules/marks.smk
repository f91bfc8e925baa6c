use rule download_data as download_marks with:
    """Download the texts in which human readers marked words (docs/rationales.md)."""
    output:
        folder=directory(f"{WORK}/{{dataset}}/download_marks"),
    log:
        f"{LOGS}/download_marks/{{dataset}}.log",
    params:
        settings=settings.marks,


rule read_marks:
    """Combine all readers' marks on each text, and drop the texts that are in the training set."""
    input:
        split=split,
        download=lambda w: [] if settings.local_marks(w) else place("{dataset}/download_marks", w),
    output:
        marked=directory(f"{WORK}/{SPLIT}/marked"),
    log:
        f"{LOGS}/read_marks/{SPLIT}.log",
    conda:
        CONDA
    resources:
        **machine.needs(),
    params:
        **stage("read_marks", settings.marked),
    script:
        "../scripts/stages/read_marks.py"


rule embed_marked:
    """Embed the marked rows with a frozen encoder. All seeds and methods share the result."""
    input:
        marked=rules.read_marks.output.marked,
        split=split,
        features=features,
        encoder=encoder,
    output:
        embedded=f"{WORK}/{LABELS}/marked_{{backbone}}.safetensors",
    log:
        f"{LOGS}/embed_marked/{LABELS}/{{backbone}}.log",
    conda:
        CONDA
    threads: machine.threads
    resources:
        **machine.needs(trainings=0.1, gpu=True),
    params:
        **stage("embed_marked", settings.features),
    script:
        "../scripts/stages/embed_marked.py"


rule explain_marked_selor:
    """Explain the marked rows with a saved model."""
    input:
        marked=rules.read_marks.output.marked,
        model=rules.explain_selor.output.model,
        embedded=embedded_marks,
    output:
        answers=f"{WORK}/{GENERATOR}/marked.parquet",
    log:
        f"{LOGS}/explain_marked_selor/{GENERATOR}.log",
    conda:
        CONDA
    threads: machine.threads
    resources:
        **machine.needs(trainings=0.1, gpu=True),
    params:
        **stage("explain_marked", fits.marked_rows),
    script:
        "../scripts/stages/explain_marked.py"


use rule explain_marked_selor as explain_marked_additive with:
    input:
        marked=rules.read_marks.output.marked,
        model=f"{WORK}/{ADDITIVE}/model",
        embedded=embedded_marks,
    output:
        answers=f"{WORK}/{ADDITIVE}/marked.parquet",
    log:
        f"{LOGS}/explain_marked_additive/{ADDITIVE}.log",


use rule explain_marked_selor as explain_marked_counted with:
    input:
        marked=rules.read_marks.output.marked,
        model=f"{WORK}/{COUNTED}/model",
    output:
        answers=f"{WORK}/{COUNTED}/marked.parquet",
    log:
        f"{LOGS}/explain_marked_counted/{COUNTED}.log",


rule answer_marked_network:
    """Explain the marked rows with the network that a baseline's main run trained."""
    input:
        marked=rules.read_marks.output.marked,
        split=split,
        features=features,
        embedded=embedded_marks,
        encoder=encoder,
        network=f"{WORK}/{SEEDED}/{{method}}/network.safetensors",
    output:
        answers=f"{WORK}/{SEEDED}/{{method}}/marked.parquet",
    log:
        f"{LOGS}/answer_marked_{{method}}/{SEEDED}.log",
    wildcard_constraints:
        method="|".join(of_kind(NETWORK)),
    conda:
        CONDA
    threads: machine.threads
    resources:
        **machine.needs(trainings=0.2, gpu=True),
    params:
        **stage("answer_marked", fits.marked),
    script:
        "../scripts/stages/answer_marked.py"


use rule answer_marked_network as answer_marked_post_hoc with:
    input:
        marked=rules.read_marks.output.marked,
        split=split,
        features=features,
        embedded=embedded_marks,
        base=base_model,
    wildcard_constraints:
        method="|".join(of_kind(POST_HOC)),
    resources:
        **machine.needs(trainings=3, gpu=True),


use rule answer_marked_network as answer_marked_control with:
    input:
        marked=rules.read_marks.output.marked,
        split=split,
        features=features,
        embedded=embedded_marks,
        base=base_model,
    output:
        answers=f"{WORK}/{WEIGHTED}/marked.parquet",
    log:
        f"{LOGS}/answer_marked_control/{WEIGHTED}.log",
    wildcard_constraints:
        method="heaviest_words",


# A custom method cannot be stored without pickle, so it is fitted again with the same seed.
use rule answer_marked_network as answer_marked_custom with:
    input:
        marked=rules.read_marks.output.marked,
        split=split,
    wildcard_constraints:
        method="|".join(map(re.escape, plan.custom)) or "(?!)",
    resources:
        **machine.needs(trainings=4, gpu="custom"),
