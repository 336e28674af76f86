"""OpenStack through openstacksdk, with its errors as rayrig's."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any
from urllib.parse import urlsplit

from keystoneauth1 import exceptions as keystone
from openstack import exceptions as sdk
from requests import JSONDecodeError

from provision.cloud.openstack.credentials import ADVICE, connect
from provision.cloud.provider import CloudError, InUseError, NoRoomError
from provision.cloud.retrying import NoAnswerError, TransientError, with_retries
from provision.cloud.spec import CloudSpec
from rayrig_common.errors import InputError

Resource = Any  # One of the SDK's, such as a Server.

_NO_ANSWER = (
    keystone.ConnectionError,
    keystone.DiscoveryFailure,
    sdk.NotSupported,  # Of a service that did not say which versions it has.
    sdk.ServiceDiscoveryException,
    JSONDecodeError,
)


class OpenStackApi:
    """Calls a method of the SDK, named as in "compute.servers"."""

    def __init__(self, spec: CloudSpec) -> None:
        self._path, self._cloud = spec.path, connect(spec)
        self._endpoint = self._cloud.config.auth["auth_url"]

    def call(self, method: str, *arguments: str, **keywords: Any) -> Any:
        """A listing comes whole, with all its pages."""
        return with_retries(lambda: self._request(method, *arguments, **keywords))

    def create(self, method: str, **fields: Any) -> Resource:
        """OpenStack cannot tell a repeated request from a new one, so only throttling is retried.

        After any other failure, the next `up` looks whether the resource was made.
        """

        def once() -> Resource:
            try:
                return self._request(method, **fields)
            except TransientError as error:
                raise (error if error.retry_after else CloudError(str(error))) from None

        return with_retries(once)

    def _request(self, method: str, *arguments: str, **keywords: Any) -> Any:
        try:
            self._cloud.session.get_token()  # Apart, since the SDK hides why a login failed.
            answer = attrgetter(method)(self._cloud)(*arguments, **keywords)
            return list(answer) if isinstance(answer, Iterator) else answer
        except sdk.HttpException as error:
            raise _classified(error.response, str(error.details)) from None
        except keystone.HttpError as error:
            if error.http_status == 429 or error.http_status >= 500:
                raise _classified(error.response, error.message) from None
            # Keystone's own message may quote what was sent.
            raise InputError(
                f"{self._path}: {self._endpoint} refused the credentials "
                f"(status {error.http_status}). {ADVICE}"
            ) from None
        except keystone.SSLError:
            raise InputError(
                f"{self._path}: the certificate of {self._endpoint} cannot be verified. "
                "Set OS_CACERT to the file of your cloud's authority."
            ) from None
        except _NO_ANSWER as error:
            raise NoAnswerError(self._endpoint, error) from None
        except (keystone.EndpointNotFound, sdk.ServiceDisabledException):
            region, service = self._cloud.config.region_name, method.partition(".")[0]
            where = f'in region "{region}"' if region else "for this project"
            raise InputError(
                f"{self._path}: the cloud has no {service} service {where}. Check `region`."
            ) from None
        except (keystone.ClientException, sdk.SDKException, OSError) as error:
            raise InputError(f"{self._path}: {str(error).rstrip('.')}. {ADVICE}") from None


def _classified(response: Any, reason: str) -> CloudError:
    method, status = response.request.method, response.status_code
    message = f"OpenStack refused {method} {urlsplit(response.url).path}: {reason.rstrip('.')}."
    if "quota" in reason.lower():
        return NoRoomError(f"{message} Ask for fewer machines, or have the quota raised.")
    if status in (413, 429):
        seconds = response.headers.get("Retry-After", "")
        return TransientError(message, max(1, int(seconds)) if seconds.isdecimal() else 1)
    if status == 409 and method == "DELETE":
        return InUseError(message)
    return TransientError(message) if status >= 500 else CloudError(message)
