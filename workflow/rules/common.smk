import os

from workflow.lib.dag.digest import code_digest
from workflow.lib.dag.exhibits import FIGURES, TABLES, Exhibits
from workflow.lib.dag.machine import Machine
from workflow.lib.dag.paths import ATOMS, COUNTED, FEATURES, NEURAL, SAMPLE, SEEDED, SPLIT
from workflow.lib.dag.plan import Plan
from workflow.lib.dag.settings import StageSettings
from workflow.warm import server

plan = Plan(config)
settings = StageSettings(plan)
exhibits = Exhibits(plan)
machine = Machine(config, workflow)
machine.cap_resources()

RESULTS, WORK, LOGS = plan.results, plan.work, f"{plan.results}/logs"
CONDA = str(ROOT / "envs" / "selor.yaml")
MEMORY, RUNTIME = machine.growing("mem_mb"), machine.growing("runtime")

# Scripts import `workflow` and `baselines` from here, before any installed package of that name.
os.environ.update(PYTHONPATH=os.pathsep.join(filter(None, [str(ROOT), os.getenv("PYTHONPATH")])))


def code(script):
    """The digest of a script's code, worked out only if one of its jobs is wanted."""
    return lambda wildcards: code_digest(script.format(**wildcards))


def downloaded(wildcards):
    return [] if settings.local_files(wildcards) else f"{WORK}/{wildcards.dataset}/download"


def encoder(wildcards):
    return f"{WORK}/_encoders/{wildcards.backbone}" if settings.has_encoder(wildcards) else []


wildcard_constraints:
    dataset=r"[A-Za-z0-9][\w.-]*",
    backbone=r"[\w.-]+",
    rows=r"all|\d+",
    noise=r"[\d.e-]+",
    seed=r"\d+",
    words=r"\d+",
    tests="contains|lacks",
    connective="and|or|ordered_and",
    length=r"\d+",
    rules=r"\d+",
    table="|".join(TABLES),
    figure="|".join(FIGURES),


onstart:
    if config["preload"] and machine.local:
        server.start()
