import os
import re
from functools import partial

from workflow.lib.dag.config import RECORDING, WHERE_JOBS_RUN
from workflow.lib.dag.digest import code_digest
from workflow.lib.dag.fits import Fits
from workflow.lib.dag.machine import Machine
from workflow.lib.dag.methods import BASE, NETWORK, POST_HOC, WITH_GENERATOR, of_kind
from workflow.lib.dag.paths import ADDITIVE, ATOMS, COUNTED, ENCODER, FEATURES, GENERATOR, LABELS
from workflow.lib.dag.paths import NEURAL, PRETRAINED, SAMPLE, SEEDED, SPLIT, SPURIOUS, TUNED
from workflow.lib.dag.paths import WEIGHTED
from workflow.lib.dag.plan import Plan
from workflow.lib.dag.reach import Reach
from workflow.lib.dag.recording import record_files, record_settings, recorded_exhibits
from workflow.lib.dag.selection import Selection
from workflow.lib.dag.hooks import Hooks
from workflow.lib.datasets.sources import unused_data_dir
from workflow.lib.records.record import record_to_extend
from workflow.lib.runtime import fork_server
from workflow.lib.runtime.starting import job_shell
from workflow.lib.studies.files import returned_files

plan = Plan(config)
fits = Fits(plan)
settings = fits.stages
machine = Machine(config, workflow)
machine.cap_resources()
reach = Reach(fits)
place = reach.place
hooks = Hooks(machine, plan)
hooks.install()
if workflow.is_main_process and (notice := unused_data_dir(config)):
    logger.warning(notice)

RESULTS, WORK, LOGS = plan.results, plan.work, f"{plan.results}/logs"
CONDA = str(ROOT / "envs" / "selor.yaml")
EXPERIMENTS = config["experiments"]

# The inputs that many rules share. A sweep's job takes the main run's, unless its setting reaches them.
split = partial(place, f"{SPLIT}/split")
atom_counts = partial(place, f"{ATOMS}/counts")
base_model = partial(place, f"{SEEDED}/base/base.safetensors")
base_embeddings = partial(place, f"{SEEDED}/base/embeddings.safetensors")
trained_estimator = partial(place, f"{NEURAL}/estimator.safetensors")

# A table or figure selects the runs that it reads. Several files use these three selections.
select = partial(Selection, reach)
MAIN_RUNS = select(plan.main())
ESTIMATOR_RUNS = select(plan.estimated())
MARKED_RUNS = select(plan.seeded(plan.marked(plan.explaining + plan.controls)))

# Make scripts import `workflow` and `baselines` from this project, not from an installed package.
os.environ.update(PYTHONPATH=os.pathsep.join(filter(None, [str(ROOT), os.getenv("PYTHONPATH")])))

if stand_in := job_shell(machine.forks):
    shell.executable(stand_in)


def code(script):
    """A param that changes with a script's code. It is computed only for jobs that are needed."""
    return lambda wildcards: code_digest(".".join(["workflow", "scripts", *script.split("/")]))


def stage(script, settings):
    """The params of a script in `scripts/stages/`. New settings or new code rerun its jobs."""
    return {"settings": settings, "code": code(f"stages/{script}")}


def table(name):
    path = f"{RESULTS}/tables/{name}"
    return dict(csv=report(f"{path}.csv", category="Tables"), md=f"{path}.md", tex=f"{path}.tex")


def figure(name):
    files = {suffix: f"{RESULTS}/figures/{name}.{suffix}" for suffix in ("png", "pdf", "csv", "md")}
    return files | {"png": report(files["png"], category="Figures")}


def made_by(script, runs=None, **more):
    """The params of a table or figure: its script, the runs that it reads and other settings."""
    settings = runs.settings(**more) if runs else more
    return {"script": script, "settings": settings, "code": code(script)}


def ratings(study):
    """The sheets that raters returned and, if there are any, the key that unblinds them."""
    returned = returned_files(config["ratings_dir"], study)
    return {"returned": returned, "key": f"{RESULTS}/studies/key" if returned else []}


def encoder(w):
    if settings.fine_tunes_first(w):
        return place(f"{TUNED}/encoder", w)
    return place(ENCODER, w) if settings.has_encoder(w) else []


def features(w):
    """The encoded rows. A fine-tuned encoder saw the labels, so it has a set per noise level."""
    return place(f"{TUNED}/features" if settings.fine_tunes_first(w) else FEATURES, w)


def embedded_marks(w):
    return place(f"{LABELS}/marked_{{backbone}}.safetensors", w) if settings.is_frozen(w) else []


def row_embeddings(wildcards):
    """The training rows' embeddings, from which the atoms' embeddings are computed."""
    pretrained = settings.embeds_as_pretrained(wildcards)
    path = PRETRAINED if pretrained else f"{SEEDED}/base/embeddings"
    return place(f"{path}.safetensors", wildcards)


def files_to_record(wildcards):
    """The files that `record` stores. They are inputs, so Snakemake first rebuilds stale ones."""
    names = recorded_exhibits(config, CSV_FILES)
    record = record_settings(config, names)
    record_to_extend(record["folder"], record["config"])  # Report a conflict before any job runs.
    tables = [rules.metrics.output.metrics, *map(CSV_FILES.get, names)]
    with_marks = plan.marked(["base"]) if any("rationales" in name for name in names) else []
    return {
        "tables": tables + [rules.table_claims.output.by_seed] * ("table_claims" in names),
        **select(with_marks).inputs("marked"),
    }


wildcard_constraints:
    variant=r"|_sweeps/[^/]+/",
    dataset=r"[A-Za-z0-9][\w.-]*",
    backbone=r"[\w.-]+",
    rows=r"all|\d+",
    spurious=f"|{SPURIOUS}",
    noise=r"[\d.e-]+",
    seed=r"\d+",
    generator=r"\d+",
    words=r"\d+",
    tests="contains|lacks",
    connective="and|or|ordered_and",
    length=r"\d+",
    rules=r"\d+",
    method=r"[\w.-]+",
    batch=r"[\w.-]+",


onstart:
    machine.require_plain_path()
    machine.lift_rate_limit()
    hooks.start_progress()
    if machine.forks:
        fork_server.start()
