"""The credentials that people have: RC files, and clouds.yaml as Horizon writes it."""

import os
import socket

import pytest
from werkzeug import Request, Response

import rayrig
from tests.clouds.keystone import DOMAIN, PASSWORD
from tests.clouds.serving import served
from tests.command_line import rayrig as command

HORIZON = """clouds:
  openstack:
    auth:
      auth_url: {cloud.auth_url}
      username: "ada"
      project_id: {cloud.project}
      project_name: "ml"
      user_domain_name: "campus"
    {regions}
    interface: "public"
    identity_api_version: 3
"""
SEVERAL = "regions: [RegionOne, CHI@UC]"


@pytest.fixture
def only(monkeypatch, tmp_path):
    """Leaves only these OS_* variables set, and those that name the test's two files."""

    def only(**variables):
        for name in [name for name in os.environ if name.startswith("OS_")]:
            monkeypatch.delenv(name)
        for name, file in (("client_config_file", "clouds"), ("client_secure_file", "secure")):
            (path := tmp_path / f"{file}.yaml").touch()
            variables[name] = str(path)
        for name, value in variables.items():
            monkeypatch.setenv(f"OS_{name.upper()}", value)

    return only


def write_horizons(cloud, regions=SEVERAL, encoding="utf-8"):
    text = HORIZON.format(cloud=cloud, regions=regions)
    (cloud.folder / "clouds.yaml").write_text(text, encoding)


def planned(cloud, **keys):
    """The machines that a dry run lists, which it can do only when logged in."""
    changes = rayrig.up(cloud.file(count=1, **keys), dry_run=True).changes
    return [change.node for change in changes if change.node != "openstack"]


def test_horizons_clouds_yaml_needs_only_the_password(any_openstack, only):
    write_horizons(any_openstack)
    only(cloud="openstack")
    with pytest.raises(rayrig.InputError, match="OS_PASSWORD is not set"):
        planned(any_openstack)
    only(cloud="openstack", password=PASSWORD, project_id="from-another-rc-file")
    assert planned(any_openstack) == ["node0"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_password_of_digits_in_secure_yaml_stays_text(openstack, only, tmp_path, encoding):
    write_horizons(openstack, encoding=encoding)
    secret = f"clouds:\n openstack:\n  auth:\n   password: {PASSWORD}\n"
    (tmp_path / "secure.yaml").write_text(secret, encoding)
    only()
    assert planned(openstack) == ["node0"]


@pytest.mark.parametrize(
    ("regions", "variable", "key", "chosen"),
    [
        (SEVERAL, "", None, "RegionOne"),
        (SEVERAL, "CHI@UC", None, "CHI@UC"),
        (SEVERAL, "RegionOne", "CHI@UC", "CHI@UC"),
        ("region_name: CHI@UC", "RegionOne", None, "CHI@UC"),
        ("region_name: RegionOne", "", "CHI@UC", "CHI@UC"),
        ("", "CHI@UC", None, "CHI@UC"),
    ],
)
def test_which_region_is_chosen(openstack, only, regions, variable, key, chosen):
    write_horizons(openstack, regions)
    only(cloud="openstack", password=PASSWORD, region_name=variable)
    planned(openstack, region=key)
    assert openstack.regions_asked == {chosen}


def test_the_files_region_wins_over_an_rc_files(any_openstack, monkeypatch):
    monkeypatch.setenv("OS_REGION_NAME", "Mars")
    with pytest.raises(rayrig.InputError, match=r'no compute service in region "Mars"'):
        planned(any_openstack)
    assert planned(any_openstack, region="RegionOne") == ["node0"]


def test_an_rc_file_may_name_its_domains_or_mean_the_default_one(any_openstack, only):
    usual = {"auth_url": any_openstack.auth_url, "password": PASSWORD}
    only(username="admin", project_name="admin", **usual)
    assert planned(any_openstack) == ["node0"]
    usual |= {"username": "ada", "user_domain_name": DOMAIN, "project_name": "ml"}
    only(project_domain_name=DOMAIN, **usual)
    assert planned(any_openstack) == ["node0"]
    only(**usual)
    with pytest.raises(rayrig.InputError, match="refused the credentials"):
        planned(any_openstack)


def test_an_application_credential_needs_no_auth_type(any_openstack, only):
    credential = {"id": any_openstack.application_credential(), "secret": PASSWORD}
    variables = {f"application_credential_{key}": value for key, value in credential.items()}
    only(auth_url=any_openstack.auth_url, **variables)
    assert planned(any_openstack) == ["node0"]
    only(auth_url=any_openstack.auth_url, project_name="ml", username="ada", **variables)
    assert planned(any_openstack) == ["node0"]


def test_openid_connect_with_a_password_as_on_chameleon(openstack, only):
    @Request.application
    def provider(request):
        if request.method == "GET":
            return Response(f'{{"token_endpoint": "{request.host_url}token"}}')
        if (request.form["username"], request.form["password"]) != ("ada", "cli{password"):
            return Response('{"error": "invalid_grant"}', 401)
        return Response(f'{{"access_token": "{PASSWORD}"}}')

    with served(provider) as address:
        usual = {"auth_type": "v3oidcpassword", "auth_url": openstack.auth_url, "username": "ada"}
        usual |= {"identity_provider": "chameleon", "protocol": "openid"}
        usual |= {"discovery_endpoint": address, "client_id": "keystone", "client_secret": "none"}
        only(password="cli{password", project_id=openstack.project, **usual)
        assert planned(openstack) == ["node0"]
        only(password="wrong", project_id=openstack.project, **usual)
        with pytest.raises(rayrig.InputError, match="refused the credentials"):
            planned(openstack)


@pytest.mark.parametrize(
    ("variables", "text", "message"),
    [
        ({}, "", "OS_AUTH_URL is not set. Source"),
        ({"cloud": "campus"}, "", "Cloud campus was not found"),
        ({}, "clouds:\n a:\n  auth:\n   password: hunter2: x\n", "clouds.yaml, line 4: invalid"),
        ({}, "clouds: [hunter2]\n", "clouds.yaml cannot be read as a clouds.yaml"),
        ({}, "clouds:\n a: hunter2\n", "clouds.yaml cannot be read as a clouds.yaml"),
        ({}, "clouds:\n a:\n  auth:\n   auth_url: a{hunter2\n", "has a stray { or }"),
        ({"auth_url": "campus", "password": "hunter2"}, "", "OS_AUTH_URL is not an address"),
        ({"auth_url": "{url}", "password": "hunter2"}, "", "OS_USERNAME is not set"),
        ({"auth_url": "{url}", "auth_type": "v3odic"}, "", "v3odic could not be found"),
        ({"auth_url": "{url}", "application_credential_id": "a"}, "", "an auth secret"),
    ],
)
def test_wrong_settings_are_named_but_not_shown(openstack, only, variables, text, message):
    (openstack.folder / "clouds.yaml").write_text(text)
    only(**{name: value.format(url=openstack.auth_url) for name, value in variables.items()})
    with pytest.raises(rayrig.InputError, match=message) as refusal:
        planned(openstack)
    assert "hunter2" not in str(refusal.value)


def test_a_silent_address_is_told_once(openstack, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OS_AUTH_URL", address := f"http://127.0.0.1:{closed.getsockname()[1]}")
        result = command("up", "-i", openstack.file(count=1), status=1)
    (line,) = result.stderr.splitlines()
    assert line.startswith(f"{address} does not answer")
