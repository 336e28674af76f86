"""OpenStack's credentials: the OS_* variables of an RC file, or a cloud of clouds.yaml."""

import os
from pathlib import Path

from rayrig_common.errors import InputError
from rayrig_common.text import decode
from rayrig_common.yaml_files import YamlFile

ADVICE = "Source your project's RC file, or set OS_CLOUD to a cloud of your clouds.yaml."
_FOLDERS = (".", "~/.config/openstack", "/etc/openstack")


def read_credentials() -> dict[str, str]:
    """By their names in clouds.yaml, such as `auth_url`."""
    variables = os.environ.items()
    found = {name[3:].lower(): value for name, value in variables if name.startswith("OS_")}
    if not (cloud := found.get("cloud")):
        return found
    settings = _entry("clouds.yaml", found.get("client_config_file"), cloud)
    if not settings:
        raise InputError(f'OS_CLOUD is "{cloud}", and no clouds.yaml has that cloud. {ADVICE}')
    # Horizon's clouds.yaml leaves the password out.
    return found | settings | _entry("secure.yaml", found.get("client_secure_file"), cloud)


def _entry(name: str, chosen: str | None, cloud: str) -> dict[str, str]:
    paths = [Path(chosen)] if chosen else [Path(folder, name).expanduser() for folder in _FOLDERS]
    path = next(filter(Path.is_file, paths), None)
    if path is None:
        return {}
    try:
        # Every value stays text, as a password such as 0123 must.
        file = YamlFile(path, decode(path.read_bytes()).text, as_typed=True)
        entry = file.data["clouds"].get(cloud, {})
        settings = entry | entry.get("auth", {})
    except (OSError, InputError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} cannot be read as a clouds.yaml. Download it again.") from None
    return {key: value for key, value in settings.items() if isinstance(value, str)}
