"""The wheels built from the sdists, unpacked elsewhere, and the conda environment's file."""

import os
import shutil
import subprocess
import tarfile
import tomllib
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
import yaml
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import selor

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
DEPENDENCIES = str(Path(yaml.__file__).parents[1])
TINY = ["--configfile", ROOT / "tests" / "workflow" / "tiny.yaml", "--config", "datasets=adult"]
PROJECTS = {"selor": ".", "selor-core": "core"}
PIPELINE = {"Snakefile", "config.yaml", "baselines", "envs", "profiles", "workflow"}
LEFTOVERS = [
    "selor/__pycache__/kernel.py311.nbi",
    "selor/cli/__pycache__/main.cpython-311.pyc",
    "selor/cli/kernel.py311.nbi",
    "selor/cli/kernel.py311.1.nbc",
    "selor/.hypothesis/examples/0",
    "selor/.coverage",
    "workflow/.snakemake/log/run.log",
    "results/quick/table9.csv",
]


def new_environment(folder):
    """An empty environment's Python, and its folder of packages."""
    venv.create(folder, symlinks=True)
    return folder / "bin" / "python", next(folder.glob("lib/*/site-packages"))


def build(builder, project, folder, version="standard"):
    [file] = builder(str(project)).build(directory=str(folder), versions=[version])
    return file


def contents(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(scope="module")
def tree():
    """The files that git has or would add, relative to the root."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")[:-1]
    return [Path(name) for name in names if os.path.lexists(ROOT / name)]


@pytest.fixture(scope="module")
def checkout(tree, tmp_path_factory):
    """A copy of the tree with leftovers, below build/, where Hatchling disregards .gitignore."""
    folder = tmp_path_factory.mktemp("a checkout") / "build" / "project"
    for file in [*tree, *LEFTOVERS]:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).touch()
    for file in tree:
        shutil.copy(ROOT / file, folder / file)
    return folder


@pytest.fixture(scope="module")
def sdists(checkout, tmp_path_factory):
    """The folder of each distribution's sdist, unpacked far from the checkout."""
    folders = {}
    for name, project in PROJECTS.items():
        folder = tmp_path_factory.mktemp("sdist")
        with tarfile.open(build(SdistBuilder, checkout / project, folder)) as archive:
            assert all(member.isfile() for member in archive)
            archive.extractall(folder, filter="data")
        [folders[name]] = folder.glob("*/")
    return folders


@pytest.fixture(scope="module")
def wheels(sdists):
    return {name: build(WheelBuilder, folder, folder.parent) for name, folder in sdists.items()}


@pytest.fixture(scope="module")
def installed(wheels, tmp_path_factory):
    """A Python with the wheel, strangers named like our folders, and no `lime`.

    It borrows the dependencies, but not the .pth file that leads to the checkout.
    """
    python, packages = new_environment(tmp_path_factory.mktemp("an environment"))
    shutil.unpack_archive(wheels["selor"], packages, "zip")
    (packages / "borrowed.pth").write_text(DEPENDENCIES)
    for name in ("baselines", "workflow", "lime"):
        (packages / name).mkdir()
        (packages / name / "__init__.py").write_text("raise ImportError('not this one')")
    return python


def run(*command, folder):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_the_tree_holds_no_link(tree):
    assert not [file for file in tree if (ROOT / file).is_symlink()]


@pytest.mark.parametrize("name", PROJECTS)
def test_a_wheel_has_the_whole_of_its_one_package_and_nothing_else(tree, wheels, name):
    wanted = {file.as_posix() for file in tree if file.parts[0] == "selor"}
    assert any(file.endswith(".html") for file in wanted)
    if name == "selor":
        wanted |= {f"selor/pipeline/{f.as_posix()}" for f in tree if f.parts[0] in PIPELINE}
    assert {file for file in contents(wheels[name]) if ".dist-info/" not in file} == wanted


@pytest.mark.parametrize("name", PROJECTS)
def test_a_wheel_has_the_library_s_version_and_the_root_s_licence(wheels, name):
    information = f"{name.replace('-', '_')}-{selor.__version__}.dist-info"
    licence = contents(wheels[name])[f"{information}/licenses/LICENSE"]
    assert licence == (ROOT / "LICENSE").read_bytes()


@pytest.mark.parametrize("name", PROJECTS)
def test_a_wheel_built_directly_is_the_same(checkout, wheels, tmp_path, name):
    direct = contents(build(WheelBuilder, checkout / PROJECTS[name], tmp_path))
    indirect = contents(wheels[name])
    assert direct.keys() == indirect.keys()
    # RECORD lists the files in the order in which they were added.
    assert {Path(file).name for file in direct if direct[file] != indirect[file]} <= {"RECORD"}


@pytest.mark.parametrize("name", PROJECTS)
def test_an_sdist_has_no_leftovers(sdists, name):
    assert not [file for file in LEFTOVERS if (sdists[name] / file).exists()]


@pytest.mark.parametrize("name", PROJECTS)
def test_an_editable_install_runs_the_checkout_s_code(checkout, tmp_path, name):
    python, packages = new_environment(tmp_path / "environment")
    wheel = build(WheelBuilder, checkout / PROJECTS[name], tmp_path, "editable")
    shutil.unpack_archive(wheel, packages, "zip")
    done = run(python, "-Bc", "import selor; print(selor.__file__)", folder=tmp_path)
    assert done.stdout.strip() == str(checkout / "selor" / "__init__.py"), done.stderr


def test_the_light_sdist_refuses_an_editable_install(sdists, tmp_path):
    with pytest.raises(RuntimeError, match="needs a clone"):
        build(WheelBuilder, sdists["selor-core"], tmp_path, "editable")


def test_reproduce_runs_in_an_empty_folder_and_names_a_missing_extra(installed, tmp_path):
    folder = tmp_path / "a folder"
    folder.mkdir()
    lime = "results/quick/work/adult/rows_400/noise_0/mlp/seed0/lime/answers.parquet"
    options = ["--keep-going", *TINY, "methods=base,forest"]
    result = run(installed, "-m", "selor", "reproduce", "table9", lime, *options, folder=folder)
    assert (folder / "results/quick/tables/table9.csv").exists(), result.stderr
    (log,) = folder.glob(".snakemake/log/*.log")
    assert "site-packages/selor/pipeline/workflow" in log.read_text()
    assert result.returncode == 1
    assert 'pip install ".[explainers]"' in result.stderr and "Traceback" not in result.stderr


@pytest.mark.parametrize("arguments", [["-c", "import selor"], ["-m", "selor", "--help"]])
def test_starting_loads_neither_torch_nor_snakemake(installed, tmp_path, arguments):
    result = run(installed, "-X", "importtime", *arguments, folder=tmp_path)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0 and "selor" in loaded
    assert not loaded & {"torch", "snakemake"}


@pytest.fixture(scope="module")
def core(wheels, tmp_path_factory):
    """A Python with the wheel of selor-core, and of other packages only those that it requires."""
    python, packages = new_environment(tmp_path_factory.mktemp("core"))
    shutil.unpack_archive(wheels["selor-core"], packages, "zip")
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
