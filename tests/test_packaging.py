"""The wheel, unpacked outside the checkout, and the conda environment's file."""

import os
import subprocess
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest
import yaml
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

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
    files = [ROOT / "Snakefile", ROOT / "config.yaml", *(f for p in parts for f in p.rglob("*.*"))]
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
