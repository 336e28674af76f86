"""Keystone's part of the OpenStack stand-in: who gets a token, and the catalog that it carries."""

from werkzeug.exceptions import BadRequest, Unauthorized

PASSWORD = "0123"
DOMAIN = "campus"
PROJECT_ID = "01234567012345670123456701234567"
REGIONS = ("RegionOne", "CHI@UC")
_DOMAINS = {"ada": DOMAIN, "ml": DOMAIN, "admin": "default"}  # Of users and of projects.
_PATHS = {"compute": "compute/v2.1", "network": "network", "image": "image"}


def log_in(auth, host_url):
    identity, project = auth["identity"], auth.get("scope", {}).get("project")
    match identity["methods"]:
        case ["password"]:
            _find(user := identity["password"]["user"])
            _check_secret(user["password"])
        case ["application_credential"]:
            _check_secret(identity["application_credential"]["secret"])
            if project:
                raise Unauthorized("Application credentials cannot request a scope.")
            project = {"id": PROJECT_ID}
        case ["token"] if identity["token"]["id"] == "token":
            pass
        case _:
            raise Unauthorized
    if not project:
        return token()
    _find(project)
    catalog = [
        {"type": kind, "name": f"{DOMAIN}-{kind}", "endpoints": _endpoints(host_url, path)}
        for kind, path in _PATHS.items()
    ]
    return token(catalog=catalog, project={"id": PROJECT_ID, "name": "ml"})


def token(**scope):
    return {"token": {"expires_at": "2999-01-01T00:00:00.000000Z", "methods": [], **scope}}


def _endpoints(host_url, path):
    return [
        {"interface": "public", "region_id": region, "url": f"{host_url}{number}/{path}"}
        for number, region in enumerate(REGIONS)
    ]


def _find(named):
    """A user or a project, by its id or by its name and domain."""
    if "id" in named:
        is_found = named["id"] == PROJECT_ID
    elif "domain" in named:
        (domain,) = named["domain"].values()
        is_found = _DOMAINS.get(named["name"]) == domain.lower()
    else:
        raise BadRequest("Expecting to find domain.")
    if not is_found:
        raise Unauthorized


def _check_secret(secret):
    if not isinstance(secret, str):
        raise BadRequest(f"{secret} is not of type 'string'.")
    if secret != PASSWORD:
        raise Unauthorized
