import re

from provision.converge.settings import PLAYBOOKS

PLUG_IN_INTERFACES = r"errors|module_utils|plugins\.(action|lookup)"


def test_one_module_imports_ansibles_private_parts():
    private = re.compile(rf"^ *(from|import) ansible\b(?!\.({PLUG_IN_INTERFACES}))", re.MULTILINE)
    packages = (PLAYBOOKS.with_name(name) for name in ("playbooks", "provision", "rayrig"))
    sources = (path for package in packages for path in package.rglob("*.py"))
    assert [p.name for p in sources if private.search(p.read_text())] == ["ansible_internals.py"]
