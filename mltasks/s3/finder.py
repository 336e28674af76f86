"""What a grid's cells name in S3: whole addresses, or names beside a grid that is there itself."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from mltasks.plan import StoredFile
from mltasks.s3.address import Address, address_of, is_file_name
from mltasks.s3.bucket import Bucket
from mltasks.s3.copies import origin_of
from rayrig_common.errors import InputError


class S3Finder:
    """It asks the server once about each thing, and not at all where no S3 is involved."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._origins = list(filter(None, map(origin_of, folders)))
        self._bucket = cache(Bucket)
        self._names_in = cache(lambda folder: self._bucket(folder.bucket).names_in(folder))
        self._listings: dict[Address, dict[str, StoredFile] | InputError] = {}

    def beside_grid(self, name: str) -> Address | None:
        if not is_file_name(name := name.removeprefix("./").rstrip("/")):
            return None
        for origin in self._origins:
            if name.partition("/")[0] in self._names_in(origin) and self._listing(origin / name):
                return origin / name
        return None

    def files_at(self, address: Address) -> dict[str, StoredFile]:
        """By bucket and key. Raises InputError if there are none."""
        if files := self._listing(address):
            return files
        endpoint = self._bucket(address.bucket).endpoint
        raise InputError(f"{address} on {endpoint} does not exist. Check its name.")

    def _listing(self, address: Address) -> dict[str, StoredFile]:
        if address not in self._listings:
            try:
                self._listings[address] = self._bucket(address.bucket).listing(address)
            except InputError as error:
                self._listings[address] = error
        if isinstance(found := self._listings[address], InputError):
            raise found
        return found


def links_to(files: Mapping[str, StoredFile]) -> dict[str, str]:
    """With these, nodes read the files from the bucket and need no credentials."""
    bucket_named, links = cache(Bucket), {}
    for name, file in files.items():
        address = address_of(file.address)
        assert address is not None
        links[name] = bucket_named(address.bucket).link(address)
    return links
