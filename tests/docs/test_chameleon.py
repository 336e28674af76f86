"""From a lease on Chameleon to a cloud file. Its command is a stand-in, which prints an id."""

from provision.inventory import read_inventory
from tests.docs.pages import ROOT, commands
from tests.docs.reader import Reader

RESERVATION = "0f8fad5b-d9cb-469f-a165-70867728950e"
TOOLS = f"openstack() {{ echo {RESERVATION}; }}\njq() {{ cat; }}\n"


def test_the_steps_lead_to_a_file_with_the_reservation(tmp_path):
    (tmp_path / "inventories").symlink_to(ROOT / "inventories")
    steps = "\n".join(commands("docs/reference/testbeds.md#chameleon"))
    printed = Reader(tmp_path).type(TOOLS + steps.replace("rayrig up", "rayrig nodes"))
    assert "cloud file for openstack, 2 nodes" in printed
    assert read_inventory(tmp_path / "chameleon.yml").cloud.reservation == RESERVATION
