"""Connecting as the `openstack` command does: by an RC file's variables, or by clouds.yaml."""

import logging
import os
from pathlib import Path
from typing import Any

from keystoneauth1.exceptions import ClientException
from openstack.config import OpenStackConfig
from openstack.connection import Connection
from openstack.exceptions import ConfigException

from provision.cloud.retrying import ANSWER_SECONDS
from provision.cloud.spec import CloudSpec
from rayrig_common.errors import InputError
from rayrig_common.text import decode
from rayrig_common.yaml_files import YamlFile

ADVICE = "Source your project's RC file, or set OS_CLOUD to a cloud of your clouds.yaml."
# The SDK ignores variables beside OS_CLOUD, but Horizon's clouds.yaml leaves the password out.
_LEFT_OUT = ("username", "password", "application_credential_secret", "client_secret", "cacert")
_DEFAULT_DOMAIN = ("default_domain_id", "default_domain_name")

# It warns of each failed try, and the error that follows says the same.
logging.getLogger("keystoneauth").addHandler(logging.NullHandler())


def connect(spec: CloudSpec) -> Connection:
    """It sends no request yet."""
    given = {key: value for key in _LEFT_OUT if (value := os.environ.get(f"OS_{key.upper()}"))}
    try:
        config = _Config(app_name="rayrig", override_defaults=given)
        name = os.environ.get("OS_CLOUD") or config.default_cloud
        entry = config.cloud_config["clouds"].get(name, {})
        if spec.region:
            entry.pop("region_name", None)  # The SDK would refuse any other region than this.
        region = None if "region_name" in entry else spec.region or os.environ.get("OS_REGION_NAME")
        # Retries are left to `with_retries`, which knows what may be repeated.
        cloud = config.get_one(
            name, region_name=region, api_timeout=ANSWER_SECONDS, image_status_code_retries=0
        )
    except (ConfigException, ClientException) as error:
        raise InputError(f"{spec.path}: {str(error).rstrip('.')}. {ADVICE}") from None
    except (LookupError, ValueError):  # The SDK fills in {names} in its settings.
        raise InputError(
            f"{spec.path}: an OS_* variable or a value in clouds.yaml has a stray {{ or }}. "
            "Remove it, or write it twice."
        ) from None
    return Connection(config=cloud)


class _Config(OpenStackConfig):  # type: ignore[misc]
    def auth_config_hook(self, config: dict[str, Any]) -> dict[str, Any]:
        """Fills in what an RC file may leave to the client, and names what is missing."""
        auth, known = config["auth"], config | config["auth"]
        _require(known, "auth_url")
        if not known["auth_url"].startswith(("http://", "https://")):
            raise ConfigException("OS_AUTH_URL is not an address")
        if "application_credential_id" in known and config["auth_type"] == "password":
            config["auth_type"] = "v3applicationcredential"
            for implied in ("username", "project_id", "project_name"):  # Keystone refuses these.
                config.pop(implied, None)
                auth.pop(implied, None)
        if str(config["auth_type"]).endswith("password"):
            _require(known, "username", "user_id")
            _require(known, "password")
        if config["auth_type"] in ("password", "v3password"):
            for owner in ("user", "project"):
                if not known.keys() & {f"{owner}_domain_name", *_DEFAULT_DOMAIN}:
                    auth.setdefault(f"{owner}_domain_id", "default")
        return config

    def _load_yaml_json_file(self, filelist: list[str]) -> tuple[str | None, Any]:
        """The SDK's own passes over a damaged file to the next, and reads 0123 as 83."""
        path = next((Path(name) for name in filelist if os.access(name, os.R_OK)), None)
        if path is None:
            return None, None
        try:
            text = decode(path.read_bytes()).text
            settings, as_typed = YamlFile(path, text).data, YamlFile(path, text, as_typed=True).data
            for name, entry in (as_typed or {}).get("clouds", {}).items():
                settings["clouds"][name]["auth"] = dict(entry.get("auth", {}))
        except (OSError, AttributeError, KeyError, TypeError, ValueError):
            raise InputError(
                f"{path} cannot be read as a clouds.yaml. Download it again."
            ) from None
        return str(path), settings


def _require(known: dict[str, Any], *either: str) -> None:
    if not any(map(known.get, either)):
        raise ConfigException(f"OS_{either[0].upper()} is not set")
