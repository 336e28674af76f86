"""Reading what `-i` names, where that is not a list of nodes."""

import math
import socket
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from provision.backends import read_backend
from provision.errors import NodeError
from provision.inventory import read_inventory
from provision.ray_jobs.address import RayAddress
from provision.ray_jobs.api import JobsApi
from provision.ray_jobs.preflight import RayFacts, examine
from provision.slurm.inside.allocation import Share, parse_time
from provision.slurm.login_node import LoginNode
from rayrig_common.errors import InputError
from tests.provision.inventory.test_examples import EXAMPLES, HEADS, SAVED_AS


@pytest.fixture
def written(tmp_path):
    def write(text):
        (path := tmp_path / "backend.yml").write_text(text)
        return path

    return write


def test_the_slurm_example_asks_for_what_it_says():
    cluster = read_backend(EXAMPLES / "slurm.yml")
    assert (cluster.login.user, cluster.login.host) == ("alice", "login.hpc.example.org")
    assert " ".join(cluster.options) == (
        "--partition=batch --nodes=2 --cpus-per-task=16 --mem=64G --time=240"
    )


@pytest.mark.parametrize("name", ["slurm.yml", "ray.yml"])
def test_the_examples_commented_settings_are_real(name, written):
    text = (EXAMPLES / name).read_text()
    lines = [
        line.replace("  # ", "  ", 1) if is_setting(line) else line for line in text.split("\n")
    ]
    backend = read_backend(written("\n".join(lines)))
    assert backend.pip_packages == ("scikit-learn",)
    assert backend.folder.startswith("/scratch")


def is_setting(line):
    return line.startswith("  # ") and line.split()[1].endswith(":")


@pytest.mark.parametrize("program", SAVED_AS)
@pytest.mark.parametrize("name", ["slurm.yml", "ray.yml"])
def test_a_file_reads_the_same_however_it_was_saved(name, program, written):
    clean = read_backend(path := written(text := (EXAMPLES / name).read_text()))
    path.write_bytes(SAVED_AS[program](text))
    assert read_backend(path) == clean is not None


@pytest.mark.parametrize("name", HEADS)
def test_a_node_list_is_no_place(name):
    assert read_backend(EXAMPLES / name) is None


def test_an_ansible_group_may_be_called_ray(written):
    path = written("ray:\n  hosts:\n    node0:\n")
    assert read_backend(path) is None
    assert read_inventory(path).head.name == "node0"


def test_commands_that_need_nodes_say_what_a_place_is_for():
    with pytest.raises(InputError, match=r"is a Slurm cluster.*`sweep`"):
        read_inventory(EXAMPLES / "slurm.yml")


@pytest.mark.parametrize("given", ["http://ray:8265", "HTTP://ray:8265/", "http://ray:8265/#/jobs"])
def test_an_address_survives_being_a_path(given):
    assert read_backend(Path(given)) == read_backend(given) == RayAddress("http://ray:8265")


@pytest.mark.parametrize(
    ("setting", "options"),
    [
        ("time: 12:00:00", "--time=12:00:00"),
        ("time: 1-12", "--time=1-12"),
        ("time: 2 days", "--time=2880"),
        ("memory: 16 GiB", "--mem=16G"),
        ("account: 0123", "--account=0123"),
        ("gpus: a100:2", "--gres=gpu:a100:2"),
        ("gpus: 0", ""),
        ("options: --exclusive -C skylake", "--exclusive -C skylake"),
        ("options: |\n    #SBATCH --exclusive\n    #SBATCH -C skylake", "--exclusive -C skylake"),
        ("", ""),
    ],
)
def test_values_are_read_as_typed(setting, options, written):
    assert " ".join(read_backend(written(f"slurm:\n  {setting}\n")).options) == options


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("slurm:\n  partiton: a", 'line 2: unknown key "partiton". Did you mean "partition"?'),
        ("slurm:\n  nodes: 2\n  time: 12:00", 'line 3: time: "12:00" is not clear'),
        ("slurm:\n  nodes: two", 'nodes: "two" is not understood'),
        ("slurm:\n  memory: 16", "a whole number and a unit"),
        ("slurm:\n  partition: a; b", "without spaces"),
        ("slurm:\n  nodes: [1, 2]", "line 2: nodes: expected text, got a list"),
        ("slurm:\n  options: [--job-name=mine]", "cannot work with --job-name=mine"),
        ("slurm:\n  options: [constraint=a]", 'line 2: "constraint=a" is no option'),
        ("slurm:\n  options: --comment='a", "line 2: options: a quote is never closed"),
        ("ray:\n  address: http://head\n  token_file: ~no-one/token", "find the home folder"),
        ("slurm:\n  pip_packages: [torch]", "Install these there"),
        ("slurm:\n  login: -oProxyCommand=x", "neither a host name"),
        ("slurm:\nnodes: 2", 'line 2: "nodes" stands beside "slurm"'),
        ("slurm: yes", "takes settings"),
        ("ray:\n  folder: /tmp", '"address" is missing'),
        ("ray:\n  address: head:8265", "is not an address"),
        ("ray:\n  address: ray://head:10001", "is for Ray Client"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_fix(text, message, written):
    with pytest.raises(InputError, match=r"backend\.yml") as raised:
        read_backend(written(text))
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("partition: batch\nnodes: 2", "starts with `slurm:`"),
        ("Slurm:\n  nodes: 2", "starts with `slurm:`"),
        ("provider: slurm\nnodes: 2", "starts with `slurm:`"),
        ("address: http://head:8265", "starts with `ray:`"),
        ("region: eu-west-1\ncount: 2\nvars:\n  rayrig_cuda: true", "`provider: ec2`"),
        ("ec2:\n  region: eu-west-1", "`provider: ec2`"),
        ("steps:\n  - name: a\n    run: ls", "`rayrig flow`"),
    ],
)
def test_a_file_without_its_heading_is_not_blamed_on_ansible(text, advice, written):
    with pytest.raises(InputError, match=advice):
        read_inventory(written(text))


def test_an_address_without_its_scheme_is_told_to_add_one():
    with pytest.raises(InputError, match="write http://head:8265"):
        read_inventory(Path("head:8265"))


@pytest.mark.parametrize("given", ["https://me:hunter2@ray", "https://ray/?token=hunter2"])
def test_a_secret_in_an_address_is_refused_and_not_repeated(given):
    with pytest.raises(InputError, match="RAY_AUTH_TOKEN") as raised:
        read_backend(given)
    assert "hunter2" not in str(raised.value)


def test_an_address_where_nothing_listens_is_bad_input():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = RayAddress(f"http://127.0.0.1:{unused.getsockname()[1]}")
        with pytest.raises(InputError, match=r"does not answer.*port-forward"):
            examine(JobsApi(address))


class SignInPage(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"<html>Sign in</html>")


def test_a_server_that_is_not_ray_is_told_from_one():
    with HTTPServer(("127.0.0.1", 0), SignInPage) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        api = JobsApi(RayAddress(f"http://127.0.0.1:{server.server_port}"))
        for ask in (api.ray_version, api.nodes, api.running, partial(api.find, "job")):
            with pytest.raises(NodeError, match="not as Ray does"):
                ask()
        server.shutdown()


def test_only_missing_packages_are_installed_and_other_versions_are_told():
    found = RayFacts("3.12.1", {"tensorflow-cpu": "2.16.1", "numpy": "1.0"}, False, clock=0)
    assert [each.split("==")[0] for each in found.lacking(["tensorflow", "keras"])] == ["keras"]
    (difference,) = found.differences(["tensorflow", "keras"])
    assert difference.startswith("tensorflow 2.16.1")


def test_a_machine_without_slurm_is_told_to_name_a_login_node(written):
    if Path("/usr/bin/sbatch").exists():
        pytest.skip("this machine has Slurm")
    with pytest.raises(InputError, match=r"has no sbatch.*login: user@host"):
        LoginNode(read_backend(written("slurm:"))).check()


@pytest.mark.parametrize(
    ("variables", "share"),
    [
        ({"CPUS_ON_NODE": "64"}, Share(64, 0, None)),
        ({"CPUS_ON_NODE": "4", "CPUS_PER_TASK": "3", "MEM_PER_CPU": "1"}, Share(3, 0, 3 << 20)),
        ({"CPUS_ON_NODE": "1", "STEP_GPUS": "2,3", "MEM_PER_NODE": "8"}, Share(1, 2, 8 << 20)),
        ({"CPUS_ON_NODE": "1", "GPUS_ON_NODE": "1", "MEM_PER_NODE": "0"}, Share(1, 1, None)),
    ],
)
def test_a_task_counts_only_what_slurm_gave_it(variables, share):
    environment = {f"SLURM_{name}": value for name, value in variables.items()}
    assert Share.of(environment | {"CUDA_VISIBLE_DEVICES": "0,1,2,3"}) == share


def test_slurms_times_are_read():
    times = ["1:05", "1:00:05", "2-01:00:05", "UNLIMITED"]
    assert list(map(parse_time, times)) == [65, 3605, 176_405, math.inf]
