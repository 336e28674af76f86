"""No files import each other in a circle, not even by an import inside a function."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest

PACKAGES = ("rayrig", "rayrig_common", "provision", "mltasks", "monitoring", "playbooks")


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "rayrig.sweeps.launch" in imports["rayrig.sweeps.api"], "a late import counts"
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))
