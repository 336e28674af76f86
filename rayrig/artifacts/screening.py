"""Search what is about to be published for secrets, node lists and home folders."""

import os
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from dotenv import dotenv_values

from mltasks.engine import notify
from mltasks.engine.job import Job
from mltasks.engine.worker.masking import Mask
from mltasks.planning.user_code.paths import SCRIPT_SUFFIXES
from mltasks.planning.versions.ignored import is_markdown
from rayrig.sweeps.notifications import read_urls
from rayrig.sweeps.variables import TOKEN, mask_of_secrets

_LARGEST_SEARCHED = 5 << 20

_NODE_LIST = re.compile(
    r"\bansible_(ssh_)?(host|user)\b\W*[:=]|<(\w+:)?rspec\b|^\s*HostName\s+\S+$|^\s*head_ip:"
    r"|^\S+ (ssh-(rsa|ed25519)|ecdsa-sha2-\w+) AAAA",
    re.MULTILINE,
)
_KNOWN_FORMS = {
    "a token": TOKEN,
    "a private key": re.compile(r"BEGIN [A-Z0-9 ]*PRIVATE KEY[ A-Z]*-+(\\n|\s)+[\w+/:-]{7}"),
    "a URL for notifications": re.compile(
        rf"(--notify|notify|{notify.VARIABLE})[= ]+['\"]?\w+://[^\s$<{{]"
        r"|hooks\.slack\.com/services/\w|discord(app)?\.com/api/webhooks/\d"
    ),
}
# Such as api_key = "4f9c1e...": a value with letters and digits, under a name for a secret.
_ASSIGNED = re.compile(
    r"""(?i)(token|secret|passw(or)?d|(api|access|secret)[_-]?key)['"\]]*\s*[:=]\s*(?P<quote>['"]?)"""
    r"""(?=[\w+/-]*\d)(?=[\w+/-]*[a-z])[\w+/-]{8,}=*(?P=quote)(?![\w.(\[/+-])"""
)
_HOME = re.compile(r"(?<![\w.-])(/home|/Users)/[^/\s]+/|(?<![\w.-])/root/")


class Screen:
    def __init__(self, variables: Mapping[str, str], urls: Sequence[str] = ()) -> None:
        self._masks = [mask_of_secrets(variables), *(Mask({notify.VARIABLE: url}) for url in urls)]

    @classmethod
    def of(cls, job: Job) -> "Screen":
        """It knows the sweep's own secrets, as far as this machine still has them."""
        variables = {name: os.environ.get(name, "") for name in job.rules.variables}
        for path in job.plan.private.values():
            variables |= variables_of(path)
        return cls(variables, read_urls(None))

    def secret_in(self, name: str, text: str) -> str | None:
        """What kind it seems to be, and on which line. Never its value."""
        if any(mask.text(text) != text for mask in self._masks):
            return "the value of one of the sweep's secret variables"
        for kind, pattern in _KNOWN_FORMS.items():
            if found := pattern.search(text):
                return _on_line(f"what looks like {kind}", found)
        needs_quotes = name.endswith((".py", ".ipynb"))  # Or it is the name of a variable.
        for found in _ASSIGNED.finditer(text):
            if found["quote"] or not needs_quotes:
                return _on_line("what looks like a password or key", found)
        return None


def variables_of(env_file: str) -> Mapping[str, str]:
    """Nothing, if the file has gone."""
    with suppress(OSError, ValueError), Path(env_file).open(encoding="utf-8-sig") as file:
        return {k: v or "" for k, v in dotenv_values(stream=file, interpolate=False).items()}
    return {}


def texts_in(file: Path) -> Iterator[str]:
    """Of a text file, or of each text in a small workbook or other zip file."""
    if file.stat().st_size > _LARGEST_SEARCHED:
        return
    contents = [file.read_bytes()]
    with suppress(zipfile.BadZipFile, RuntimeError, OSError), zipfile.ZipFile(file) as zipped:
        members = (each for each in zipped.infolist() if each.file_size <= _LARGEST_SEARCHED)
        contents = [zipped.read(each) for each in members if each.filename.endswith(".xml")]
    yield from (each.decode(errors="replace") for each in contents if b"\0" not in each[:8000])


def is_node_list(name: str, file: Path) -> bool:
    """A script or a manual may well speak of one."""
    if is_markdown(name) or PurePosixPath(name).suffix.lower() in SCRIPT_SUFFIXES:
        return False
    with file.open("rb") as content:
        return _NODE_LIST.search(content.read(16_384).decode(errors="replace")) is not None


def names_a_home(text: str) -> bool:
    return _HOME.search(text) is not None or (Path.home().name != "" and f"{Path.home()}/" in text)


def _on_line(what: str, found: re.Match[str]) -> str:
    if "\n" not in found.string.strip() or found.string.startswith("<?xml"):
        return what
    line = found.string.count("\n", 0, found.start()) + 1
    return f"{what} on line {line}"
