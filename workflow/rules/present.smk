rule collect_metrics:
    """One row for each main run, with its test predictions beside it."""
    input:
        unpack(exhibits.inputs("metrics")),
    output:
        metrics=report(f"{RESULTS}/metrics.csv", category="Metrics"),
        predictions=directory(f"{RESULTS}/predictions"),
    log:
        f"{LOGS}/collect_metrics.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
    params:
        settings=exhibits.settings("metrics"),
        code=code("collect_metrics"),
    script:
        "../scripts/collect_metrics.py"


rule write_table:
    """Write a table with the script of its name."""
    input:
        unpack(exhibits.inputs("{table}")),
    output:
        csv=report(f"{RESULTS}/tables/{{table}}.csv", category="Tables"),
        md=f"{RESULTS}/tables/{{table}}.md",
        tex=f"{RESULTS}/tables/{{table}}.tex",
    log:
        f"{LOGS}/write_table/{{table}}.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
    params:
        settings=exhibits.settings("{table}"),
        code=code("{table}"),
    script:
        "../scripts/{wildcards.table}.py"


rule draw_figure:
    """Draw a figure with the script of its name."""
    input:
        unpack(exhibits.inputs("{figure}")),
    output:
        png=f"{WORK}/_figures/{{figure}}.png",
        pdf=f"{WORK}/_figures/{{figure}}.pdf",
        csv=f"{WORK}/_figures/{{figure}}.csv",
        md=f"{WORK}/_figures/{{figure}}.md",
    log:
        f"{LOGS}/draw_figure/{{figure}}.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
    params:
        settings=exhibits.settings("{figure}"),
        code=code("{figure}"),
    script:
        "../scripts/{wildcards.figure}.py"


rule publish_figure:
    """Copy a figure out of `work/`. The report reads the original, so deleting a copy spares it."""
    input:
        png=rules.draw_figure.output.png,
        pdf=rules.draw_figure.output.pdf,
        csv=rules.draw_figure.output.csv,
    output:
        png=report(f"{RESULTS}/figures/{{figure}}.png", category="Figures"),
        pdf=f"{RESULTS}/figures/{{figure}}.pdf",
        csv=f"{RESULTS}/figures/{{figure}}.csv",
    log:
        f"{LOGS}/publish_figure/{{figure}}.log",
    localrule: True
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
    params:
        code=code("publish_figure"),
    script:
        "../scripts/publish_figure.py"


rule write_study_sheets:
    """Blinded workbooks for raters, and their key."""
    input:
        unpack(exhibits.inputs("study_sheets")),
    output:
        sheets=directory(f"{RESULTS}/studies/sheets"),
        key=directory(f"{RESULTS}/studies/key"),
    log:
        f"{LOGS}/write_study_sheets.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
    params:
        settings=exhibits.settings("study_sheets"),
        code=code("write_study_sheets"),
    script:
        "../scripts/write_study_sheets.py"


rule write_report:
    """Every table and figure on one offline page, with what produced them."""
    input:
        unpack(exhibits.inputs("report")),
    output:
        html=f"{RESULTS}/report.html",
    log:
        f"{LOGS}/write_report.log",
    conda:
        CONDA
    threads: 1
    resources:
        mem_mb=MEMORY,
        runtime=RUNTIME,
    params:
        settings=exhibits.settings("report"),
        code=code("write_report"),
    script:
        "../scripts/write_report.py"
