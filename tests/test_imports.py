"""No files import each other in a circle, not even by an import inside a function."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest

PACKAGES = ("rayrig", "rayrig_common", "provision", "mltasks", "monitoring", "playbooks")


def import_circle(*packages):
    """The modules of one circle, each of which imports the next. Empty if there is none."""
    graph = grimp.build_graph(*packages, cache_dir=None)
    imports = {}
    for module in graph.modules:
        named = graph.find_modules_directly_imported_by(module)
        # Importing a.b also runs a/__init__.py, unless the importer is itself within a.
        entered = {package for each in named for package in parents(each)}
        imports[module] = named | (entered - parents(module) - {module})
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return []


def parents(module):
    parts = module.split(".")
    return {".".join(parts[:end]) for end in range(1, len(parts))}


def test_no_modules_import_each_other_in_a_circle():
    assert " imports ".join(import_circle(*PACKAGES)) == ""


@pytest.mark.parametrize(
    ("file", "text", "circle"),
    [
        ("inner/b.py", "import top.a", "a inner.b"),
        ("inner/b.py", "def late():\n    from top import a", "a inner.b"),
        ("inner/b.py", "if TYPE_CHECKING:\n    from ..a import Name", "a inner.b"),
        ("inner/__init__.py", "import top.a", "a inner"),
        ("inner/__init__.py", "import top.inner.b", ""),
    ],
)
def test_each_kind_of_circle_is_found(tmp_path, monkeypatch, file, text, circle):
    (tmp_path / "top/inner").mkdir(parents=True)
    files = {"__init__.py": "", "a.py": "import top.inner.b", "inner/__init__.py": ""}
    for name, content in (files | {"inner/b.py": "", file: text}).items():
        (tmp_path / "top" / name).write_text(content)
    monkeypatch.syspath_prepend(tmp_path)
    assert set(import_circle("top")) == {f"top.{name}" for name in circle.split()}
