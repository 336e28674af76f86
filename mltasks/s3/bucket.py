"""S3 through fsspec, with errors that say what to do."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from mltasks.plan import StoredFile
from mltasks.s3.address import Address, is_file_name
from rayrig_common.errors import InputError
from rayrig_common.files import atomic_write

_LINK_SECONDS = 7 * 24 * 3600  # The most that S3 allows.
_CREDENTIALS = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."


class OutageError(InputError):
    """The server did not answer, or could not do it just now."""


class Bucket:
    """The endpoint and credentials are those of the `AWS_*` variables and of ~/.aws."""

    def __init__(self, name: str) -> None:
        self._address = Address(name)
        try:
            self._files = _connect()
        except ModuleNotFoundError:
            raise InputError(
                f"{self._address} needs the package s3fs. "
                "Install rayrig with its `s3` extra: pip install '.[s3]'"
            ) from None
        self.endpoint: str = self._files.s3.meta.endpoint_url

    def listing(self, address: Address) -> dict[str, StoredFile]:
        """The object at an address, or else all under it, by bucket and key."""
        found = {}
        for item in self._pages(Prefix=address.key, MaxKeys=1, first_only=True):
            if item["Key"] == address.key:
                return {address.path: self._stored(item)}
        for item in self._pages(Prefix=f"{address.key}/".lstrip("/")):
            if is_file_name(item["Key"]):  # Not the empty objects that stand for folders.
                found[(self._address / item["Key"]).path] = self._stored(item)
        return found

    def names_in(self, folder: Address) -> set[str]:
        with self._errors(folder, missing_ok=True):
            return {path.rpartition("/")[2] for path in self._files.ls(folder.path)}
        return set()

    def read(self, address: Address) -> bytes | None:
        with self._errors(address, missing_ok=True):
            return bytes(self._files.cat_file(address.path))
        return None

    def write(self, address: Address, data: bytes) -> None:
        with self._errors(address):
            self._files.pipe_file(address.path, data)

    def download(self, address: Address, target: Path) -> None:
        """The file appears whole or not at all."""
        with self._errors(address):
            target.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(target) as draft:
                self._files.get_file(address.path, str(draft))

    def upload(self, file: Path, address: Address) -> None:
        """Raises FileNotFoundError if the file has gone."""
        try:
            with self._errors(address):
                self._files.put_file(str(file), address.path)
        except InputError:
            file.stat()
            raise

    def delete(self, address: Address) -> None:
        with self._errors(address):
            self._files.rm_file(address.path)

    def link(self, address: Address) -> str:
        """A URL that lets its holder read this one object, for a time."""
        with self._errors(address):
            return str(self._files.url(address.path, expires=_LINK_SECONDS))

    def _pages(self, *, first_only: bool = False, **query: object) -> Iterator[dict[str, Any]]:
        """fsspec's own listings take a missing bucket, or a refusal, for an empty folder."""
        while True:
            with self._errors(self._address):
                page = self._files.call_s3("list_objects_v2", Bucket=self._address.bucket, **query)
            yield from page.get("Contents", ())
            if first_only or not page.get("IsTruncated"):
                return
            query["ContinuationToken"] = page["NextContinuationToken"]

    def _stored(self, item: dict[str, Any]) -> StoredFile:
        return StoredFile(str(self._address / item["Key"]), item["ETag"].strip('"'), item["Size"])

    @contextmanager
    def _errors(self, address: Address, *, missing_ok: bool = False) -> Iterator[None]:
        from aiohttp import ClientError
        from botocore.exceptions import BotoCoreError, ParamValidationError
        from s3fs.utils import FileExpired

        where = f"{address} on {self.endpoint}"
        try:
            yield
        except ParamValidationError:
            raise InputError(f"{address} is not a valid S3 address.") from None
        except (BotoCoreError, ClientError, FileExpired, TimeoutError) as error:
            raise OutageError(
                f"{where}: the server does not answer ({type(error).__name__}). "
                "Check the network, and AWS_ENDPOINT_URL."
            ) from None
        except OSError as error:
            if error.filename or error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise InputError(f"{address} cannot be copied: {error}.") from None
            if not (missing_ok and isinstance(error, FileNotFoundError)):
                raise self._explained(error, where, is_bucket=not address.key) from None

    def _explained(self, error: OSError, where: str, *, is_bucket: bool) -> InputError:
        if isinstance(error, PermissionError):
            cause = "there are no credentials" if self._files.anon else str(error).rstrip(".")
            return InputError(f"{where}: access is refused: {cause}. {_CREDENTIALS}")
        if isinstance(error, FileNotFoundError):
            fix = "Create it, or set AWS_ENDPOINT_URL." if is_bucket else "Check its name."
            return InputError(f"{where}: no such {'bucket' if is_bucket else 'object'}. {fix}")
        return OutageError(f"{where}: {error}")


def _connect() -> Any:
    from aiobotocore.session import AioSession
    from botocore.exceptions import BotoCoreError, ClientError
    from fsspec.asyn import get_loop, sync
    from s3fs import S3FileSystem

    session = AioSession()
    session.register_component("data_loader", _models())
    try:
        for asks_metadata_address in ("iam-role", "container-role"):
            session.get_component("credential_provider").remove(asks_metadata_address)
        files = S3FileSystem(
            session=session,
            anon=sync(get_loop(), session.get_credentials) is None,  # A public bucket needs none.
            config_kwargs={"signature_version": "s3v4", "retries": {"max_attempts": 1}},
            cache_regions=True,
            use_listings_cache=False,
            skip_instance_cache=True,
        )
        files.retries = 2
        files.connect()
    except (BotoCoreError, ClientError, ValueError) as error:
        raise InputError(f"The AWS settings are wrong: {error}") from None
    return files


@cache
def _models() -> Any:
    """Shared between connections, since it takes long to read S3's."""
    from botocore.loaders import create_loader

    return create_loader()
