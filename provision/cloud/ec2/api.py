"""EC2 through botocore, with its errors as rayrig's."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import botocore.loaders
import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, HTTPClientError
from botocore.exceptions import ConnectionError as NoConnectionError
from botocore.parsers import ResponseParserError

from provision.cloud.provider import CloudError, InUseError, NoRoomError
from provision.cloud.retrying import ANSWER_SECONDS, NoAnswerError, TransientError, with_retries
from provision.cloud.spec import CloudSpec
from rayrig_common.errors import InputError

Item = dict[str, Any]

_MODELS = botocore.loaders.create_loader()  # Shared, since it takes long to read EC2's.
# botocore's own retries would also wait on a sold-out size, which EC2 reports as a server's fault.
_CONFIG = Config(retries={"total_max_attempts": 1}, read_timeout=ANSWER_SECONDS)
_CREDENTIALS = (
    "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE to a profile of ~/.aws. "
    "A session from `aws login` or `aws sso login` may need renewing."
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
            _check_region(spec, session)
            session.set_config_variable("region", spec.region)
            # With `auto`, botocore asks the metadata address for this machine's region.
            session.set_config_variable("defaults_mode", "legacy")
            for asks_metadata_address in ("iam-role", "container-role"):
                session.get_component("credential_provider").remove(asks_metadata_address)
            if session.get_credentials() is None:
                raise InputError(f"{spec.path}: there are no AWS credentials. {_CREDENTIALS}")
            self._client = session.create_client("ec2", config=_CONFIG)
        except (BotoCoreError, ValueError) as error:
            raise InputError(f"{spec.path}: the AWS settings are wrong: {error}") from None

    def call(self, method: str, *, tolerate: tuple[str, ...] = (), **arguments: Any) -> Item:
        """The answer of a method of botocore's client, with all its pages.

        An error whose code is tolerated gives an empty answer.
        """
        return with_retries(lambda: self._request(method, arguments, tolerate))

    def _request(self, method: str, arguments: Item, tolerate: tuple[str, ...]) -> Item:
        client, endpoint = self._client, self._client.meta.endpoint_url
        try:
            if client.can_paginate(method):
                return dict(client.get_paginator(method).paginate(**arguments).build_full_result())
            return dict(getattr(client, method)(**arguments))
        except ClientError as error:
            if error.response["Error"].get("Code") in tolerate:
                return {}
            raise self._classified(error, method) from None
        except (NoConnectionError, HTTPClientError) as error:
            raise NoAnswerError(endpoint, error) from None
        except ResponseParserError:
            raise TransientError(f"{endpoint} does not answer as EC2 does.") from None
        except BotoCoreError as error:  # Temporary credentials are renewed within a request.
            raise InputError(f"{self._path}: {str(error).rstrip('.')}. {_CREDENTIALS}") from None

    def _classified(self, error: ClientError, method: str) -> CloudError | InputError:
        fault, status = (
            error.response["Error"],
            error.response["ResponseMetadata"]["HTTPStatusCode"],
        )
        code, action = fault.get("Code", status), error.operation_name
        refusal = f"{code}: {str(fault.get('Message')).rstrip('.')}."
        message = f"EC2 refused {action}: {refusal}"
        if code in _QUOTAS:
            return NoRoomError(
                f"{message} Ask for fewer machines, or raise it under Service Quotas."
            )
        if code in _SOLD_OUT:
            return NoRoomError(f"{message} Try later, another size, or `spot: false`.")
        if code == "DependencyViolation":
            return InUseError(message)
        if code in _NOT_YET or status == 429 or status >= 500:
            return TransientError(message)
        # Another action than the one asked for is a step of logging in, such as AssumeRole.
        if code in _NOT_LET_IN or action != self._client.meta.method_to_api_mapping[method]:
            return InputError(
                f"{self._path}: AWS refused the credentials: {refusal} {_CREDENTIALS}"
            )
        return CloudError(message)


def _check_region(spec: CloudSpec, session: Any) -> None:
    known = [
        region
        for partition in session.get_available_partitions()
        for region in session.get_available_regions("ec2", partition)
    ]
    if spec.region not in known:
        closest = get_close_matches(str(spec.region), known, n=1, cutoff=0)[0]
        raise InputError(f'{spec.path}: EC2 has no region "{spec.region}". Did you mean {closest}?')


def tagging(tags: Mapping[str, str], *kinds: str) -> list[Item]:
    """Tags that are set as a resource is made, so that none is ever without them."""
    pairs = [{"Key": key, "Value": value} for key, value in tags.items()]
    return [{"ResourceType": kind, "Tags": pairs} for kind in kinds]


def tags_of(item: Item) -> dict[str, str]:
    return {tag["Key"]: tag["Value"] for tag in item.get("Tags", ())}


def matching(name: str, value: str) -> list[Item]:
    return [{"Name": name, "Values": [value]}]
