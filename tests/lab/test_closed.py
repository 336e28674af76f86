"""Nothing on a node serves a stranger, and `open` is the way in."""

import re
from urllib.parse import urlsplit

import httpx
import pytest

from tests.browser import chromium
from tests.command_line import rayrig
from tests.lab.clusters import NODES, driver, edited_list, opened
from tests.lab.nodes import ssh

CONNECT = "from ray._raylet import GcsClient as G; import os; G(os.environ['RAY_ADDRESS'])"


def test_ray_refuses_a_client_without_the_token(steady_lab):
    def connects(settings):
        line = f'/opt/rayrig/bin/in-env env {settings} python -c "{CONNECT}" 2>&1 && echo connected'
        return ssh(steady_lab, "node1", line, status=None)

    assert connects("") == "connected"
    assert "authentication" in connects("RAY_AUTH_MODE=disabled").lower()
    assert "authentication" in connects("RAY_AUTH_TOKEN=wrong").lower()


def test_no_page_is_served_to_the_network(steady_lab):
    def answer(port):
        request = f"exec 3<>/dev/tcp/{steady_lab.layout.nodes[0].lan.ip}/{port}"
        request += r" && printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3 && head -n 1 <&3"
        return ssh(steady_lab, "node1", f"({request}) 2>&1", status=None)

    listening = [line.split()[3] for line in ssh(steady_lab, "node0", "ss -Hltn").splitlines()]
    for port in (8265, 8888, 19999):
        assert [end for end in listening if end.endswith(f":{port}")] == [f"127.0.0.1:{port}"]
        assert "Connection refused" in answer(port)
    ports = {int(end.rpartition(":")[2]) for end in listening if "127.0.0.1" not in end}
    assert ports - {*range(20000, 21000)} == {22, *range(6379, 6386), 44217, 44227}
    # Ray's metrics listen on every interface, whatever it is told.
    for port in (6385, 44217, 44227):
        assert "401" in answer(port)


def test_no_private_key_reaches_a_node_and_no_other_user_reads_the_token(steady_lab):
    key = steady_lab.key.read_text().splitlines()[3]
    token = ssh(steady_lab, "node0", "cat /opt/rayrig/etc/token")
    search = "sudo grep -rlFf - --exclude-dir=bundles /opt /home /root /tmp /etc /proc/*/cmdline"
    for node in NODES:
        assert ssh(steady_lab, node, search, stdin=key, status=None) == ""
        holders = ssh(steady_lab, node, search, stdin=token, status=None).split()
        assert "/opt/rayrig/etc/token" in holders
        stranger = f"sudo -u nobody cat {' '.join(holders)}"
        assert ssh(steady_lab, node, stranger, status=1) == ""


def test_open_leads_to_the_dashboard_and_to_any_nodes_netdata(steady_lab):
    with (
        opened(steady_lab.inventory, "dashboard") as lines,
        httpx.Client(trust_env=False) as client,
    ):
        url, token = next(lines).strip(), next(lines).split()[-1]
        assert client.get(f"{url}api/jobs/").status_code == 401
        headers = {"Authorization": f"Bearer {token}"}
        assert client.get(f"{url}api/jobs/", headers=headers, timeout=60).status_code == 200
    with opened(steady_lab.inventory, "netdata", "--node", "node2") as lines:
        url = next(lines).strip()
        assert httpx.get(f"{url}api/v1/charts", trust_env=False).json()["hostname"] == "node2"
        assert "<html" in httpx.get(url, trust_env=False).text


def test_a_notebook_reaches_the_cluster_with_ray_init(steady_lab):
    with opened(steady_lab.inventory, "jupyter") as lines, chromium() as browser:
        url = next(lines).strip()
        kernels = f"http://{urlsplit(url).netloc}/api/kernels"
        assert httpx.get(kernels, trust_env=False, timeout=60).status_code == 403
        page = browser.new_page()
        page.set_default_timeout(120_000)
        page.goto(url)
        page.locator(".jp-LauncherCard[data-category=Notebook]").first.click()
        page.get_by_text(re.compile(r"\| Idle")).wait_for()
        page.locator(".jp-Cell .cm-content").fill(
            "import ray; ray.init(); sorted(n['NodeName'] for n in ray.nodes() if n['Alive'])"
        )
        page.keyboard.press("Shift+Enter")
        page.get_by_text(str(NODES)).wait_for()
    ssh(steady_lab, "node0", "pkill -f [i]pykernel_launcher; rm Untitled*.ipynb")


@pytest.mark.long
def test_with_tls_the_cluster_works_and_refuses_a_plain_client(up_lab, tmp_path):
    rayrig("up", "-i", edited_list(up_lab, tmp_path, all={"rayrig_tls": True}))
    assert ssh(up_lab, "node0", driver("print(sum(node['Alive'] for node in ray.nodes()))")) == "3"
    plain = f'/opt/rayrig/bin/in-env env RAY_USE_TLS=0 timeout 20 python -c "{CONNECT}" && echo in'
    assert ssh(up_lab, "node1", plain, status=None).splitlines()[-1:] != ["in"]
