"""The wheel, unpacked outside the checkout, and the conda environment's file."""

import os
import subprocess
import tomllib
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
import yaml
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
DEPENDENCIES = str(Path(yaml.__file__).parents[1])
TINY = ["--configfile", ROOT / "tests" / "workflow" / "tiny.yaml", "--config", "datasets=adult"]


def new_environment(folder):
    """An empty environment's Python, and its folder of packages."""
    venv.create(folder, symlinks=True)
    return folder / "bin" / "python", next(folder.glob("lib/*/site-packages"))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    [file] = WheelBuilder(str(ROOT)).build(
        directory=str(tmp_path_factory.mktemp("dist")), versions=["standard"]
    )
    with zipfile.ZipFile(file) as archive:
        yield archive


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """A Python with the wheel, strangers named like our folders, and no `lime`.

    It borrows the dependencies, but not the .pth file that leads to the checkout.
    """
    python, packages = new_environment(tmp_path_factory.mktemp("an environment"))
    wheel.extractall(packages)
    (packages / "borrowed.pth").write_text(DEPENDENCIES)
    for name in ("baselines", "workflow", "lime"):
        (packages / name).mkdir()
        (packages / name / "__init__.py").write_text("raise ImportError('not this one')")
    return python


def run(*command, folder):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_the_wheel_has_one_top_level_package_with_the_whole_workflow(wheel):
    names = set(wheel.namelist())
    assert {name.partition("/")[0] for name in names if ".dist-info/" not in name} == {"selor"}
    parts = [ROOT / name for name in ("baselines", "envs", "profiles", "workflow")]
    files = [ROOT / "Snakefile", ROOT / "workflow/Snakefile", ROOT / "config.yaml"]
    files += [*(f for p in parts for f in p.rglob("*.*"))]
    wanted = {f"selor/pipeline/{f.relative_to(ROOT)}" for f in files if f.suffix != ".pyc"}
    assert {name for name in names if name.startswith("selor/pipeline/")} == wanted


def test_reproduce_runs_in_an_empty_folder_and_names_a_missing_extra(installed, tmp_path):
    folder = tmp_path / "a folder"
    folder.mkdir()
    lime = "results/quick/work/adult/rows_400/noise_0/mlp/seed0/lime/answers.parquet"
    options = ["--keep-going", *TINY, "methods=base,forest"]
    result = run(installed, "-m", "selor", "reproduce", "table9", lime, *options, folder=folder)
    assert (folder / "results/quick/tables/table9.csv").exists(), result.stderr
    assert "site-packages/selor/pipeline/profiles/default" in result.stderr
    assert result.returncode == 1
    assert 'pip install ".[explainers]"' in result.stderr and "Traceback" not in result.stderr


@pytest.mark.parametrize("arguments", [["-c", "import selor"], ["-m", "selor", "--help"]])
def test_starting_loads_neither_torch_nor_snakemake(installed, tmp_path, arguments):
    result = run(installed, "-X", "importtime", *arguments, folder=tmp_path)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0 and "selor" in loaded
    assert not loaded & {"torch", "snakemake"}


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    """A Python with the wheel of selor-core, and of other packages only those that it requires."""
    folder = tmp_path_factory.mktemp("core")
    [file] = WheelBuilder(str(ROOT / "core")).build(directory=str(folder), versions=["standard"])
    python, packages = new_environment(folder / "environment")
    with zipfile.ZipFile(file) as archive:
        archive.extractall(packages)
    waiting, found = list(metadata.distributions(path=[str(packages)])), set()
    while waiting:
        for own in map(Requirement, waiting.pop().requires or ()):
            if own.name not in found and (not own.marker or own.marker.evaluate({"extra": ""})):
                found.add(own.name)
                waiting.append(metadata.distribution(own.name))
                for top in {path.parts[0] for path in waiting[-1].files} - {"..", "__pycache__"}:
                    if not (packages / top).exists():
                        (packages / top).symlink_to(Path(DEPENDENCIES, top))
    return python


def test_the_light_package_explains_with_a_card_and_says_what_needs_more(core, tmp_path):
    saved = ROOT / "tests/fixtures/saved/format3"
    (tmp_path / "rows.csv").write_text("a,y\n" + "1,no\n2,no\n3,yes\n" * 30)
    for command, status, said in [
        ("fit rows.csv --target y --out card --scorecard", 0, "boosting"),
        ("explain card rows.csv --out page.html", 0, "Explained 90 rows"),
        ("reproduce", 2, "'snakemake', which selor-core leaves out"),
        (f"explain {saved}/neural rows.csv", 2, "'torch', which selor-core leaves out"),
        (f"explain {saved}/counted_network rows.csv", 2, "'torch', which selor-core leaves out"),
    ]:
        done = run(core, "-m", "selor", *command.split(), folder=tmp_path)
        assert done.returncode == status and said in done.stdout + done.stderr, done.stderr


def test_the_light_package_has_the_full_one_s_bounds():
    full, light = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        for folder in (ROOT, ROOT / "core")
    )
    assert set(light["dependencies"]) < set(full["dependencies"])
    assert light["optional-dependencies"].items() <= full["optional-dependencies"].items()


def pins(lines):
    requirements = (Requirement(line) for line in lines if not line.startswith("#"))
    return {canonicalize_name(each.name): each.specifier for each in requirements}


def test_the_conda_environment_has_what_jobs_import_at_the_tested_versions():
    conda = yaml.safe_load((ROOT / "envs" / "selor.yaml").read_text())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    needed = pins(
        project["dependencies"] + extras["transformers"] + extras["explainers"] + extras["kaggle"]
    )
    tested = pins((ROOT / "envs" / "requirements.txt").read_text().splitlines())
    assert conda["channels"] == ["conda-forge"]
    assert pins(conda["dependencies"][-1]["pip"]) == {
        name: tested[name] for name in needed if name != "snakemake"
    }


def test_the_conda_environment_borrows_no_package_from_snakemakes(tmp_path, monkeypatch):
    python, _ = new_environment(tmp_path / "conda")
    monkeypatch.setenv("PATH", f"{python.parent}{os.pathsep}{os.environ['PATH']}")
    search = [DEPENDENCIES, str(ROOT)]  # as Snakemake's preamble extends it
    script = f"import sys; sys.path += {search}; import snakemake.iocontainers, baselines, selor"

    def imports(package):
        return run(python, "-c", f"{script}, {package}", folder=tmp_path).returncode == 0

    assert imports("yaml")
    subprocess.run(["bash", ROOT / "envs" / "selor.post-deploy.sh"], check=True)
    assert imports("json") and not imports("yaml")
