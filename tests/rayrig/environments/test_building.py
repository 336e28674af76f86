"""Real environments from conda-forge and PyPI, with real slots in them."""

import shlex
import shutil
import subprocess
import textwrap
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from uv import find_uv_bin

from mltasks.engine.folder import SweepFolder
from mltasks.plan import Trainer
from rayrig.backends.local import LocalBackend
from rayrig.environments import resolving
from rayrig.environments.building import with_environment
from rayrig.environments.locking import Locks
from rayrig.sweeps.request import Request, new_job
from rayrig_common.errors import InputError, RayrigError
from tests.command_line import rayrig
from tests.slots import Node

pytestmark = pytest.mark.downloads

PACKAGE = {
    "pyproject.toml": """
        [project]
        name = "my-model"
        version = "1.2"
        requires-python = ">=3.9"
        dependencies = ["tabulate==0.8.10"]
        scripts = {fit = "my_model.fit:main"}

        [build-system]
        requires = ["hatchling"]
        build-backend = "hatchling.build"
    """,
    "src/my_model/__init__.py": "",
    "src/my_model/fit.py": """
        import json, sys, tabulate
        from importlib.metadata import version

        def train(params):
            versions = tabulate.__version__, version("my-model")
            return {"had": f"3.{sys.version_info.minor} {' '.join(versions)}"}

        def main():
            print(json.dumps(train({})))
    """,
    "train.py": "from my_model.fit import train",
}


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("a cache")))
        yield


class Project:
    def __init__(self, folder, files):
        self.folder, self.code = folder, folder / "code"
        self.write({"grid.csv": "x\n1\n", "train.py": "def train(params): ...", **files})

    def write(self, files):
        for name, text in files.items():
            (self.code / name).parent.mkdir(parents=True, exist_ok=True)
            (self.code / name).write_text(textwrap.dedent(text))

    def build(self, requirements, python=None):
        request = Request(
            self.code / "grid.csv",
            out=self.folder / "run",
            trainer=str(self.code / "train.py"),
            requirements=requirements and self.code / requirements,
            python=python,
        )
        job = new_job(request)
        self.locks = Locks(job.plan, SweepFolder(self.folder / "run"))
        self.job = with_environment(job, self.locks, LocalBackend())
        return Path(self.job.environment.folder)

    def run(self, command=None):
        files = {name: Path(path).read_bytes() for name, path in self.job.plan.files.items()}
        trainer = Trainer("command", tuple(shlex.split(command))) if command else None
        shutil.rmtree(self.folder / "node", ignore_errors=True)
        with Node(
            self.folder / "node",
            files,
            trainer=trainer or self.job.plan.trainer,
            python=f"{self.job.environment.folder}/bin/trial-python",
            paths=self.job.import_paths,
        ) as node:
            (attempt,) = node.run({"x": 1})
        return attempt.error or attempt.metrics["had"]


def test_a_src_project_runs_on_the_oldest_python_however_it_is_started(tmp_path):
    project = Project(tmp_path, PACKAGE)
    project.build("pyproject.toml", "3.9")
    for command in (None, "fit", "uv run fit", "python -c 'import my_model.fit as f; f.main()'"):
        assert project.run(command) == "3.9 0.8.10 1.2", command
    assert "Add its package to the file" in project.run("python -c 'import ray'")


def test_a_uv_lock_gives_its_own_versions(tmp_path):
    project = Project(tmp_path, PACKAGE)
    subprocess.run([find_uv_bin(), "lock", "--quiet"], cwd=project.code, check=True)
    project.write({"pyproject.toml": PACKAGE["pyproject.toml"].replace("==0.8.10", "")})
    project.build("uv.lock", "3.9")
    assert project.run() == "3.9 0.8.10 1.2"


def test_pins_that_rayrigs_own_lock_rules_out_are_resolved(tmp_path):
    project = Project(tmp_path, {"requirements.txt": "numpy<2\npandas~=2.1.0\n"})
    plan = new_job(
        Request(
            project.code / "grid.csv",
            trainer=str(project.code / "train.py"),
            requirements=project.code / "requirements.txt",
            python="3.12",
        )
    ).plan
    lock = Locks(plan, None).lock_for("linux-64")
    assert "/python-3.12." in lock.conda
    assert "numpy-1.26.4-cp312" in lock.pip
    assert "pandas-2.1.4-cp312" in lock.pip


def test_an_environment_yml_gives_conda_and_pip_packages_and_variables(tmp_path):
    trainer = """
        import os, six, dateutil

        def train(params):
            gpus = os.environ["CUDA_VISIBLE_DEVICES"]
            return {"had": f"{os.environ['GREETING']} {dateutil.__version__} [{gpus}]"}
    """
    described = """
        name: ours
        channels: [conda-forge, defaults]
        dependencies:
          - python=3.9
          - six
          - pip:
              - -r more.txt
        variables:
          GREETING: it's $HOME
          CUDA_VISIBLE_DEVICES: 0
    """
    project = Project(tmp_path, {"train.py": trainer, "environment.yml": described})
    project.write({"more.txt": "python-dateutil==2.8.2\nwheel==0.41.3"})
    project.build("environment.yml")
    assert project.run() == "it's $HOME 2.8.2 []"
    lock = Locks(project.job.plan, None).lock_for("linux-64")
    assert ("/six-" in lock.conda, "/six-" in lock.pip) == (True, False)


def write_wheel(path, code):
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("mine.py", code)
        wheel.writestr("mine-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: mine\nVersion: 1")
        wheel.writestr("mine-1.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any")
        wheel.writestr("mine-1.dist-info/entry_points.txt", "[console_scripts]\nmine = mine:main")
        wheel.writestr("mine-1.dist-info/RECORD", "")


def test_a_build_is_made_once_can_be_moved_and_follows_a_local_wheel(tmp_path, monkeypatch):
    project = Project(tmp_path, {"requirements.txt": "../mine-1-py3-none-any.whl"})
    write_wheel(tmp_path / "mine-1-py3-none-any.whl", "def main(): print('old')")
    first = project.build("requirements.txt", "3.9")
    with monkeypatch.context() as patch:
        patch.delattr(resolving, "resolve")
        (first / "mark").touch()
        assert (project.build("requirements.txt", "3.9") / "mark").exists()
    moved = first.rename(tmp_path / "moved")
    assert subprocess.check_output([moved / "bin/mine"], text=True) == "old\n"

    write_wheel(tmp_path / "mine-1-py3-none-any.whl", "def main(): print('new')")
    second = project.build("requirements.txt", "3.9")
    assert subprocess.check_output([second / "bin/mine"], text=True) == "new\n"


def test_a_run_folder_keeps_its_lock_when_the_project_is_gone(tmp_path, monkeypatch):
    project = Project(tmp_path, PACKAGE)
    built = project.build("pyproject.toml", "3.9")
    shutil.rmtree(project.code)
    monkeypatch.delattr(resolving, "resolve")
    locks = Locks(project.job.plan, SweepFolder(tmp_path / "run"), is_resumed=True)
    job = with_environment(replace(project.job, environment=None), locks, LocalBackend())
    assert (job.environment.folder, job.import_paths) == (str(built), ("src", "."))
    with pytest.raises(InputError, match="no lock for linux-aarch64"):
        locks.lock_for("linux-aarch64")


def test_a_package_that_fails_to_build_is_named_and_leaves_nothing(tmp_path):
    project = Project(tmp_path, {"requirements.txt": "../mine-1-py3-none-any.whl"})
    write_wheel(wheel := tmp_path / "mine-1-py3-none-any.whl", "")
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr("mine-1.data/unknown/file", "")
    with pytest.raises(RayrigError, match=r"(?s)could not be installed.*uv says.*mine"):
        project.build("requirements.txt", "3.9")
    name = project.locks.lock_for("linux-64").name
    assert not Path(LocalBackend().environments, name).exists()


def test_an_impossible_requirement_is_refused_before_a_node_is_touched(tmp_path):
    files = {"requirements.txt": "numpy>=2\npandas==2.1.4\n", "nodes.txt": "127.0.0.1:9\n"}
    project = Project(tmp_path, files)
    options = ["--trainer", "train.py", "--requirements", "requirements.txt", "-i", "nodes.txt"]
    refusal = rayrig("sweep", "grid.csv", *options, cwd=project.code, status=2).stderr
    assert "pandas==2.1.4 depends on numpy" in " ".join(refusal.split())
    assert not (project.code / "runs").exists()
