"""What --requirements and --python declare, and which results that outdates."""

import pytest

from mltasks.planning import PlanOptions, make_plan
from mltasks.planning.requirements import read_requirements
from rayrig_common.errors import InputError


def written(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder / next(iter(files))


def pyproject(allowed):
    return {"pyproject.toml": f'[project]\nname = "p"\nrequires-python = "{allowed}"'}


@pytest.mark.parametrize(
    ("files", "asked", "python"),
    [
        ({"requirements.txt": "six"}, None, "3.11"),
        ({"requirements.txt": "six", ".python-version": "cpython@3.10\n"}, None, "3.10"),
        ({"requirements.txt": "six", ".python-version": "3.10"}, "3.13", "3.13"),
        (pyproject(">=3.8"), None, "3.11"),
        (pyproject(">=3.12.2"), None, "3.12"),
        (pyproject(">=3.8,<3.11"), None, "3.10"),
        ({"uv.lock": 'requires-python = "==3.9.*"'}, None, "3.9"),
        ({"environment.yml": "dependencies:\n  - python=3.10\n"}, None, None),
        ({"environment.yml": "dependencies:\n  - python-dateutil=2.9\n"}, None, "3.11"),
        ({"environment.yml": "dependencies: [python=3.10, numpy]\n"}, None, None),
    ],
)
def test_the_python_is_the_one_asked_for_or_one_that_the_project_allows(
    tmp_path, files, asked, python
):
    assert read_requirements(written(tmp_path, files), asked).python == python


@pytest.mark.parametrize(
    ("files", "asked", "message"),
    [
        ({"requirements.txt": ""}, "3.8", "Python 3.8 is too old"),
        ({"requirements.txt": ""}, "312", "Write it as 3.12"),
        (pyproject(">=3.12"), "3.10", 'requires-python = ">=3.12", which rules out Python 3.10'),
        (pyproject("^3.9"), None, "is not understood"),
        ({"pyproject.toml": "[project"}, None, "pyproject.toml cannot be read: .*"),
        ({"poetry.lock": ""}, None, "Give pyproject.toml instead"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, files, asked, message):
    with pytest.raises(InputError, match=message):
        read_requirements(written(tmp_path, files), asked)


def test_a_misspelt_file_gets_a_suggestion(tmp_path):
    written(tmp_path, {"requirements.txt": ""})
    with pytest.raises(InputError, match=r'Did you mean "requirements\.txt"'):
        read_requirements(tmp_path / "requirement.txt", None)


def test_a_trial_depends_on_declared_packages_outside_the_project_but_not_on_comments(tmp_path):
    (code := tmp_path / "code").mkdir()
    grid = written(code, {"grid.csv": "x\n1\n", "train.py": "def train(params): ..."})

    def trial_with(text, included="six", python=None):
        file = written(tmp_path, {"requirements.txt": text, "base.txt": included})
        options = PlanOptions(trainer=str(code / "train.py"))
        return make_plan(grid, options, read_requirements(file, python)).trials[0].id

    first = trial_with("-r base.txt")
    assert trial_with("# Ours.\r\n-r base.txt  # Shared.\r\n\r\n") == first
    assert trial_with("-r base.txt", python="3.11") == first
    others = [trial_with("-r base.txt", "six<1.17"), trial_with("-r base.txt", python="3.12")]
    assert len({first, *others}) == 3


def test_a_ray_program_is_refused_an_environment_of_its_own(tmp_path):
    grid = written(tmp_path, {"g.csv": "x,alone\n1,yes\n", "train.py": "def train(params): ..."})
    with pytest.raises(InputError, match=r"row 2: a Ray program .* rayrig_pip_packages"):
        make_plan(grid, PlanOptions(str(tmp_path / "train.py")), read_requirements(None, "3.12"))


@pytest.mark.parametrize("line", ["./dist/a-1-py3-none-any.whl", "a\n--find-links dist"])
def test_a_wheel_that_is_built_again_changes_what_is_declared(tmp_path, line):
    (tmp_path / "dist").mkdir()
    files = [{"r.txt": line, "dist/a-1-py3-none-any.whl": content} for content in "aab"]
    first, same, other = (read_requirements(written(tmp_path, each), None) for each in files)
    assert first == same != other


def test_a_hash_sign_in_a_pyproject_starts_no_comment(tmp_path):
    start = '[project]\ndescription = "Paper #2"\ndependencies = '
    files = [{"pyproject.toml": f'{start}["{name}"]'} for name in "ab"]
    assert len({read_requirements(written(tmp_path, each), None) for each in files}) == 2
