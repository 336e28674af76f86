"""EC2's query API through Libcloud, with paging, retries, tags and filters."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any, NoReturn
from urllib.parse import urlsplit
from xml.etree.ElementTree import Element

import botocore.loaders
import botocore.session
from botocore.exceptions import BotoCoreError, ClientError
from libcloud.common.base import XmlResponse
from libcloud.common.types import MalformedResponseError
from libcloud.compute.drivers.ec2 import EC2NodeDriver

from provision.cloud.provider import CloudError, InUseError, NoRoomError
from provision.cloud.retrying import ANSWER_SECONDS, NoAnswerError, TransientError, with_retries
from provision.cloud.spec import CloudSpec
from rayrig_common.errors import InputError

_MODELS = botocore.loaders.create_loader()  # Shared, since it takes long to read EC2's.
_CREDENTIALS = (
    "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE to a profile of ~/.aws."
)
_QUOTAS = (
    "InstanceLimitExceeded",
    "VcpuLimitExceeded",
    "MaxSpotInstanceCountExceeded",
    "VolumeLimitExceeded",
    "SecurityGroupLimitExceeded",
    "KeyPairLimitExceeded",
)
_SOLD_OUT = ("InsufficientInstanceCapacity", "InsufficientCapacity", "SpotMaxPriceTooLow")
_NOT_YET = (
    "RequestLimitExceeded",
    "Throttling",
    "InvalidGroup.NotFound",
    "InvalidKeyPair.NotFound",
)
_NOT_LET_IN = ("AuthFailure", "InvalidClientTokenId", "SignatureDoesNotMatch", "RequestExpired")


class Ec2Api:
    def __init__(self, spec: CloudSpec) -> None:
        self._path = spec.path
        session = botocore.session.get_session()
        session.register_component("data_loader", _MODELS)
        try:
            self.region = _region(spec, session)
            for asks_metadata_address in ("iam-role", "container-role"):
                session.get_component("credential_provider").remove(asks_metadata_address)
            self._credentials = session.get_credentials()
            if self._credentials is None:
                raise InputError(f"{spec.path}: there are no AWS credentials. {_CREDENTIALS}")
            self._endpoint = session.create_client("ec2", self.region).meta.endpoint_url
        except (BotoCoreError, ValueError) as error:
            raise InputError(f"{spec.path}: the AWS settings are wrong: {error}") from None

    def call(self, action: str, *, tolerate: tuple[str, ...] = (), **arguments: Any) -> Element:
        """An error whose code is tolerated gives an empty answer."""
        parameters = {"Action": action, **dict(_flattened(arguments))}
        return with_retries(lambda: self._request(parameters, tolerate))

    def listed(self, action: str, path: str, **arguments: Any) -> Iterator[Element]:
        """The items at a path of the answer, from all its pages."""
        while True:
            page = self.call(action, **arguments)
            yield from page.findall(f"{path}/item")
            if not (token := page.findtext("nextToken")):
                return
            arguments["NextToken"] = token

    def _request(self, parameters: Mapping[str, str], tolerate: tuple[str, ...]) -> Element:
        try:
            answer: Element = self._driver().connection.request("/", dict(parameters)).object
        except MalformedResponseError:
            raise TransientError(f"{self._endpoint} does not answer as EC2 does.") from None
        except _RefusedError as refusal:
            if refusal.code in tolerate:
                return Element("tolerated")
            if refusal.code in _NOT_LET_IN:
                raise InputError(
                    f"{self._path}: EC2 refused the credentials: {refusal}. {_CREDENTIALS}"
                ) from None
            raise _classified(refusal, parameters["Action"]) from None
        except OSError as error:
            raise NoAnswerError(self._endpoint, error) from None
        for element in answer.iter():
            element.tag = element.tag.rpartition("}")[2]
        return answer

    def _driver(self) -> Any:
        """A new one for each request, since temporary credentials expire during a long sweep."""
        try:
            keys = self._credentials.get_frozen_credentials()
        except (BotoCoreError, ClientError) as error:
            raise InputError(f"{self._path}: the AWS credentials cannot be had: {error}") from None
        url = urlsplit(self._endpoint)
        driver = EC2NodeDriver(
            keys.access_key,
            keys.secret_key,
            secure=url.scheme == "https",
            host=url.hostname,
            port=url.port,
            token=keys.token,
            signature_version="4",
            timeout=ANSWER_SECONDS,
        )
        driver.region_name = self.region  # Its constructor refuses regions newer than itself.
        driver.connection.responseCls = _Response
        return driver


class _RefusedError(Exception):
    def __init__(self, status: int, answer: Element) -> None:
        self.status, self.code = status, answer.findtext(".//{*}Code", f"status {status}")
        super().__init__(f"{self.code}: {answer.findtext('.//{*}Message', '').rstrip('.')}")


class _Response(XmlResponse):  # type: ignore[misc]
    """Keeps an error's code, which the driver's own class turns into text or drops."""

    def parse_error(self) -> NoReturn:
        raise _RefusedError(self.status, self.parse_body() if self.body else Element("empty"))


def _region(spec: CloudSpec, session: Any) -> str:
    known = [
        region
        for partition in session.get_available_partitions()
        for region in session.get_available_regions("ec2", partition)
    ]
    if spec.region is None or spec.region not in known:
        closest = get_close_matches(str(spec.region), known, n=1, cutoff=0)[0]
        raise InputError(f'{spec.path}: EC2 has no region "{spec.region}". Did you mean {closest}?')
    return spec.region


def _classified(refusal: _RefusedError, action: str) -> CloudError:
    code, message = refusal.code, f"EC2 refused {action}: {refusal}."
    if code in _QUOTAS:
        return NoRoomError(f"{message} Ask for fewer machines, or raise it under Service Quotas.")
    if code in _SOLD_OUT:
        return NoRoomError(f"{message} Try later, another size, or `spot: false`.")
    if code == "DependencyViolation":
        return InUseError(message)
    if code in _NOT_YET or refusal.status == 429 or refusal.status >= 500:
        return TransientError(message)
    return CloudError(message)


def _flattened(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    """Nested arguments as the query API spells them, such as `Filter.1.Value.1`."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value, start=1):
            yield from _flattened(item, f"{name}.{key}".lstrip("."))
    elif value is not None:
        yield name, str(value).lower() if isinstance(value, bool) else str(value)


def tagging(tags: Mapping[str, str], *kinds: str) -> list[dict[str, object]]:
    """Tags that are set as a resource is made, so that none is ever without them."""
    pairs = [{"Key": key, "Value": value} for key, value in tags.items()]
    return [{"ResourceType": kind, "Tag": pairs} for kind in kinds]


def tags_of(item: Element) -> dict[str, str]:
    tags = item.findall("tagSet/item")
    return {tag.findtext("key", ""): tag.findtext("value", "") for tag in tags}


def matching(name: str, value: str) -> list[dict[str, object]]:
    return [{"Name": name, "Value": [value]}]
