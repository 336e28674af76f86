"""OpenStack's services through Libcloud, with paging and retries."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal
from urllib.parse import parse_qsl, urlsplit

import libcloud.security
from libcloud.common.exceptions import BaseHTTPError
from libcloud.common.types import InvalidCredsError, LibcloudError, MalformedResponseError
from libcloud.compute.drivers.openstack import OpenStack_2_NodeDriver

from provision.cloud.openstack.credentials import ADVICE, read_credentials
from provision.cloud.provider import CloudError, InUseError, NoRoomError
from provision.cloud.retrying import ANSWER_SECONDS, NoAnswerError, TransientError, with_retries
from provision.cloud.spec import CloudSpec
from rayrig_common.errors import InputError

Service = Literal["compute", "network", "image"]
Item = dict[str, Any]


class OpenStackApi:
    def __init__(self, spec: CloudSpec) -> None:
        self._path = spec.path
        credentials = read_credentials()
        self._region = spec.region or credentials.get("region_name")
        try:
            self._endpoint = credentials["auth_url"].rstrip("/").removesuffix("/v3")
            driver = OpenStack_2_NodeDriver(
                **_authentication(credentials),
                ex_force_auth_url=self._endpoint,
                ex_force_service_region=self._region,
                timeout=ANSWER_SECONDS,
            )
        except KeyError as error:
            missing = f"OS_{error.args[0].upper()}"
            raise InputError(f"{spec.path}: {missing} is not set. {ADVICE}") from None
        except (LibcloudError, ValueError):
            raise InputError(f"{spec.path}: OS_AUTH_URL is not an address. {ADVICE}") from None
        if authorities := credentials.get("cacert"):
            libcloud.security.CA_CERTS_PATH = authorities
        self._connections: dict[Service, Any] = {
            "compute": driver.connection,
            "network": driver.network_connection,
            "image": driver.image_connection,
        }

    def listed(self, service: Service, path: str, key: str, **query: str) -> Iterator[Item]:
        """The items under a key of the answer, from all its pages."""
        while True:
            page = self._call(service, "GET", path, params=query)
            yield from page[key]
            links = (link["href"] for link in page.get(f"{key}_links", ()) if link["rel"] == "next")
            if not (following := next(links, page.get("next"))):
                return
            query |= parse_qsl(urlsplit(following).query)

    def post(self, service: Service, path: str, **body: Item) -> Item:
        """Gives what was made."""
        (key,) = body
        return dict(self._call(service, "POST", path, data=body)[key])

    def put(self, service: Service, path: str, **body: Item) -> None:
        self._call(service, "PUT", path, data=body)

    def delete(self, service: Service, path: str) -> None:
        self._call(service, "DELETE", path)

    def _call(self, service: Service, method: str, path: str, **arguments: Any) -> Any:
        def request() -> Any:
            try:
                return self._request(service, method, path, arguments)
            except TransientError as error:
                # OpenStack cannot tell a repeated request from a new one. The next `up` looks.
                if method == "POST" and not error.retry_after:
                    raise CloudError(str(error)) from None
                raise

        return with_retries(request)

    def _request(self, service: Service, method: str, path: str, arguments: Item) -> Any:
        try:
            return self._connections[service].request(path, method=method, **arguments).object
        except InvalidCredsError:
            raise InputError(
                f"{self._path}: {self._endpoint} refused the credentials. {ADVICE}"
            ) from None
        except MalformedResponseError:
            raise TransientError(f"{self._endpoint} does not answer as OpenStack does.") from None
        except (LibcloudError, ValueError):
            raise InputError(
                f'{self._path}: the cloud has no {service} service in region "{self._region}". '
                "Check `region`."
            ) from None
        except BaseHTTPError as error:
            if method == "DELETE" and error.code == 404:
                return None
            raise _classified(error, method, path) from None
        except OSError as error:
            raise NoAnswerError(self._endpoint, error) from None


def _authentication(credentials: Mapping[str, str]) -> Item:
    if "application_credential_id" in credentials:
        return {
            "key": credentials["application_credential_id"],
            "secret": credentials["application_credential_secret"],
            "ex_force_auth_version": "3.x_appcred",
        }
    return {
        "key": credentials["username"],
        "secret": credentials["password"],
        "ex_force_auth_version": "3.x_password",
        "ex_tenant_name": credentials["project_name"],
        "ex_domain_name": credentials.get("user_domain_name", "Default"),
        "ex_tenant_domain_id": credentials.get("project_domain_id", "default"),
    }


def _classified(error: Any, method: str, path: str) -> CloudError:
    message = f"OpenStack refused {method} {path}: {str(error.message).rstrip('.')}."
    if "quota" in message.lower():
        return NoRoomError(f"{message} Ask for fewer machines, or have the quota raised.")
    if error.code in (413, 429):
        return TransientError(message, max(1, getattr(error, "retry_after", 0)))
    if error.code == 409 and method == "DELETE":
        return InUseError(message)
    return TransientError(message) if error.code >= 500 else CloudError(message)
