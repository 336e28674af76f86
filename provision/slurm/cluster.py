"""A Slurm cluster's file: how to reach it, and what each job asks for."""

import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from provision.inventory.endpoint import parse_endpoint
from provision.inventory.listing import ListError
from provision.inventory.section import Section
from provision.inventory.ssh_arguments import local_path, login_from_command, split_words
from provision.node import Login

_COUNT = (r"[1-9]\d{0,5}", "a whole number above 0")
_NAME = (r"[\w.,@+-]+", "its name, without spaces")
# By setting: the option of sbatch, and the form of its value.
_REQUESTS = {
    "partition": ("--partition=", _NAME),
    "account": ("--account=", _NAME),
    "qos": ("--qos=", _NAME),
    "nodes": ("--nodes=", _COUNT),
    "cpus": ("--cpus-per-task=", _COUNT),
    "gpus": ("--gres=gpu:", (r"([\w.-]+:)?\d+", "a number, or a type and a number as in a100:2")),
}
_OTHERS = ("login", "key", "memory", "time", "options", "setup", "folder", "pip_packages", "atop")
# The job's name finds it again, its one task on each node is that node's Ray, and so on.
_OURS = re.compile(
    r"-[JoeDnaW]|--(job-name|output|error|chdir|ntasks[\w-]*|array|wrap|wait|clusters?)(=|$)|-M"
)
_MINUTES = {"m": 1, "h": 60, "d": 1440}


@dataclass(frozen=True)
class SlurmCluster:
    path: Path
    login: Login | None = None  # None: this machine is a login node.
    options: tuple[str, ...] = ()  # Of sbatch.
    setup: tuple[str, ...] = ()  # Lines of shell for the start of each job.
    folder: str = ".rayrig/slurm"  # Shared by all nodes; relative to the home folder.
    pip_packages: tuple[str, ...] = ()
    atop: bool = True

    @property
    def nodes(self) -> int | None:
        """Of each job. None if the further options say so in a form that is not read here."""
        asked = [option for option in self.options if option.startswith(("--nodes", "-N"))]
        if not asked:
            return None if any(o.startswith(("--nodelist", "-w")) for o in self.options) else 1
        match = re.fullmatch(r"--nodes=(\d+)", asked[-1])
        return int(match[1]) if match else None

    @property
    def asks_for_gpus(self) -> bool:
        return any(option.startswith(("--gres=gpu", "--gpus", "-G")) for option in self.options)


def read_slurm(section: Section) -> SlurmCluster:
    section.allow((*_REQUESTS, *_OTHERS), lists=["options", "setup", "pip_packages"])
    login, packages = _login(section), section.lines("pip_packages")
    if packages and login is None:
        raise section.error(
            "pip_packages", "without `login`, jobs use rayrig's own Python. Install these there."
        )
    folder = section.text("folder", r"(~/)?[\w./@+-]+", "a path without spaces or variables")
    atop = section.text("atop", "(?i)true|yes|on|false|no|off", "true or false") or "true"
    return SlurmCluster(
        section.path,
        login,
        options=(*_requests(section), *_further_options(section)),
        setup=section.lines("setup"),
        folder=(folder or SlurmCluster.folder).removeprefix("~/"),
        pip_packages=packages,
        atop=atop.lower() in ("true", "yes", "on"),
    )


def _login(section: Section) -> Login | None:
    beside = section.path.resolve().parent

    def parse(text: str) -> Login:
        program, *words = split_words(text) or [""]
        return login_from_command(words, beside) if program == "ssh" else parse_endpoint(text)

    login = section.value("login", parse)
    if (key := section.value("key", lambda name: local_path(name, beside))) is None:
        return login
    if login is None:
        raise section.error("key", "there is a key, but no `login` to use it for.")
    return replace(login, key=key)


def _requests(section: Section) -> list[str]:
    given = {option: section.text(name, *form) for name, (option, form) in _REQUESTS.items()}
    given["--mem="] = section.value("memory", _memory)
    given["--time="] = section.value("time", _time)
    if given["--gres=gpu:"] == "0":
        del given["--gres=gpu:"]
    return [option + value for option, value in given.items() if value]


def _further_options(section: Section) -> list[str]:
    lines = (line.removeprefix("#SBATCH") for line in section.lines("options"))
    try:
        words = [word for line in lines for word in shlex.split(line)]
    except ValueError:
        raise section.error("options", "options: a quote is never closed. Close it.") from None
    if words and not words[0].startswith("-"):  # sbatch would take it for the script.
        raise section.error("options", f'"{words[0]}" is no option. Write it as --NAME=VALUE.')
    for word in filter(_OURS.match, words):
        raise section.error("options", f"rayrig cannot work with {word}. Leave it out.")
    return words


def _memory(text: str) -> str:
    if not (match := re.fullmatch(r"(\d+) ?([MGT])(I?B)?", text.upper(), re.ASCII)):
        raise ListError(f'"{text}" is not understood. Write a whole number and a unit, as in 16G.')
    return match[1] + match[2]


def _time(text: str) -> str:
    if match := re.fullmatch(r"([1-9]\d*) ?(m|h|d)(in(utes?)?|ours?|ays?)?", text, re.ASCII):
        return str(int(match[1]) * _MINUTES[match[2]])
    # Slurm takes a bare 12 for minutes and 12:00 for minutes and seconds, which few people mean.
    if not re.fullmatch(r"\d+:\d\d:\d\d|\d+-\d+(:\d\d){0,2}", text, re.ASCII):
        raise ListError(f'"{text}" is not clear. Write 90m, 12h, 2d, 12:00:00 or 1-12:00:00.')
    return text
