"""Reading an environment.yml."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from rayrig_common.text import read_text
from rayrig_common.yaml_files import YamlFile

_log = logging.getLogger(__name__)

_LICENSED_CHANNELS = {"defaults", "anaconda", "main"}


@dataclass(frozen=True)
class CondaFile:
    specs: list[str] = field(default_factory=list)
    channels: list[str] = field(default_factory=list)
    pip_lines: list[str] = field(default_factory=list)  # As those of a requirements.txt.
    variables: dict[str, str] = field(default_factory=dict)


class _PipSection(msgspec.Struct, forbid_unknown_fields=True):
    pip: list[str] | None


class _Document(msgspec.Struct):
    dependencies: list[str | _PipSection]
    channels: list[str] | None = None
    variables: dict[str, str] | None = None


def read_conda_file(path: Path) -> CondaFile:
    file = YamlFile(path, read_text(path, "a list of packages"), as_typed=True)
    document = file.convert(_Document)
    channels = [each for each in document.channels or () if each != "nodefaults"]
    if licensed := sorted(_LICENSED_CHANNELS.intersection(channels)):
        _log.warning(
            "%s: Anaconda's channel %s needs a licence, so conda-forge takes its place.",
            path.name,
            " and ".join(licensed),
        )
    sections = [each.pip or [] for each in document.dependencies if not isinstance(each, str)]
    return CondaFile(
        specs=[each for each in document.dependencies if isinstance(each, str)],
        channels=[each for each in channels if each not in _LICENSED_CHANNELS],
        pip_lines=[line for section in sections for line in section],
        variables=document.variables or {},
    )
