"""The steps for each testbed. Its own tools are stand-ins, which print the examples."""

import shutil

import pytest

from tests.docs.pages import ROOT, commands
from tests.docs.reader import Reader

TOOLS = f"""
examples={ROOT}/inventories
slices() {{ [ "$2" = create ] || cat "$examples/slices.ini"; }}
portal-cli() {{ cat "$examples/cloudlab.json"; }}
jq() {{ cat >/dev/null; }}
oarsub() {{ OAR_NODEFILE=$examples/grid5000/hosts; }}
python() {{ cat "$examples/fabric/hosts"; }}
terraform() {{ cat "$examples/terraform.json"; }}
"""


@pytest.mark.parametrize(
    ("steps", "read_as"),
    [
        (commands("docs/reference/testbeds.md#slices"), ["INI inventory, 2 nodes"]),
        (commands("docs/reference/testbeds.md#cloudlab-and-powder"), ["RSpec, 3 nodes"]),
        (commands("docs/reference/testbeds.md#grid5000"), ["2 nodes", "access.grid5000.fr"]),
        (commands("docs/reference/testbeds.md#fabric"), ["2 nodes", "@bastion.example.org"]),
        (
            commands("docs/reference/testbeds.md#several-lists-and-standard-input"),
            ["site1, site2: plain list, 2 nodes", "<stdin>: Terraform output, 3 nodes"],
        ),
    ],
)
def test_the_steps_lead_to_a_list_that_is_read(tmp_path, monkeypatch, steps, read_as):
    monkeypatch.setenv("HOME", str(tmp_path))
    shutil.copy(ROOT / "inventories/fabric/ssh_config", tmp_path)
    for name in ("site1", "site2"):
        (tmp_path / name).write_text(f"{name}.example.org")

    script = "\n".join(steps).replace("rayrig up", "rayrig nodes")  # Those hosts do not exist.
    printed = Reader(tmp_path).type(TOOLS + script)

    assert [each for each in read_as if each not in printed] == []
