import textwrap

import pytest

from provision.inventory import read_inventory
from rayrig_common.errors import InputError


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty home folder, so that the developer's own SSH configuration plays no part."""
    folder = tmp_path / "home"
    (folder / ".ssh").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("LOGNAME", "nobody-listed")
    return folder


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    return write


@pytest.fixture
def read(write):
    """Reads a list from a file whose name says nothing of its kind."""
    return lambda text: read_inventory(write("nodes", text))


@pytest.fixture
def refusal(read, tmp_path):
    def refusal(text):
        with pytest.raises(InputError) as caught:
            read(text)
        return str(caught.value).replace(f"{tmp_path}/", "")

    return refusal
