import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import pytest

from playbooks.controller import conda, downloads, scripts


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.upper().startswith(("PIP_", "UV_", "CONDA", "XDG_")) or "proxy" in name.lower():
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path


def test_pips_indexes_reach_uv_but_its_folders_do_not(home, monkeypatch):
    (home / "pip.conf").write_text(
        "[global]\nindex_url = https://a.example/100%25\n"
        "extra-index-url =\n  file:///wheels\n  https://b.example\ntrusted-host = b.example\n"
    )
    monkeypatch.setenv("PIP_CONFIG_FILE", str(home / "pip.conf"))
    assert downloads.index_variables() == {
        "UV_INDEX_URL": "https://a.example/100%25",
        "UV_EXTRA_INDEX_URL": "https://b.example",
        "UV_INSECURE_HOST": "b.example",
    }
    monkeypatch.setenv("PIP_INDEX_URL", "https://c.example")
    assert downloads.index_variables()["UV_INDEX_URL"] == "https://c.example"


def test_a_companys_authority_goes_along(home, monkeypatch):
    (home / "company.pem").write_text("the company's")
    monkeypatch.setenv("PIP_CERT", str(home / "company.pem"))
    assert b"the company's" in downloads.certificates()


def test_an_offline_node_is_let_out_only_to_web_ports_and_its_sources():
    route = downloads.route_through_controller(7, ["http://index.example:3141/simple"])
    assert route.variables["https_proxy"] == "socks5h://127.0.0.1:7"
    assert "-oPermitRemoteOpen=*:80 *:443 [index.example]:3141" in route.ssh_options


def test_an_offline_node_is_led_to_the_controllers_own_proxy(monkeypatch):
    monkeypatch.setenv("https_proxy", "me:secret@proxy.example:3128")
    route = downloads.route_through_controller(7, [])
    assert route.variables["https_proxy"] == "http://me:secret@127.0.0.1:7"
    assert route.ssh_options[-2:] == ("-R", "127.0.0.1:7:[proxy.example]:3128")


def test_a_forked_worker_takes_its_proxy_from_the_environment_alone(monkeypatch):
    parent, system = os.getpid(), {"https": "http://system.example:3128"}

    def as_on_macos():
        return system if os.getpid() == parent else os._exit(1)

    monkeypatch.setattr("urllib.request.getproxies", as_on_macos)
    for name, value in downloads.direct_route().variables.items():  # As Ansible gets them.
        monkeypatch.setenv(name, value)
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as worker:
        assert worker.submit(downloads.controller_proxy).result() == system["https"]
        assert worker.submit(downloads.direct_route).result() == downloads.direct_route()


def test_conda_forge_comes_from_the_mirror_in_condarc(home):
    (home / ".condarc").write_text("channel_alias: https://mirror.example/conda/\n")
    assert conda.channel_url() == "https://mirror.example/conda/conda-forge"


def test_a_failure_does_not_show_an_indexs_password():
    assert scripts.error_text("no https://me:p@ss@a.example/x") == "no https://****@a.example/x"


@pytest.mark.parametrize(
    "mirror", ["https://me:secret@mirror.test", "https://mirror.test/t/secret"]
)
def test_a_mirrors_address_is_stored_without_its_secret(mirror, monkeypatch):
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", mirror)
    assert conda.public_channel_url() == "https://mirror.test/conda-forge"
