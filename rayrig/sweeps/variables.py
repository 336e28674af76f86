"""`--env` and `--env-file`: variables for the trials. A run folder keeps only their names."""

import io
import logging
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mltasks.engine.worker.masking import Mask, is_masked, is_secret_name
from mltasks.plan import Plan
from mltasks.planning.versions.manifest import with_manifest
from rayrig_common.errors import InputError
from rayrig_common.text import read_text

_log = logging.getLogger(__name__)

Env = str | Sequence[str] | Mapping[str, object]

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_OURS = re.compile(r"RAYRIG_.*|CUDA_VISIBLE_DEVICES|TMPDIR|PWD")
_LARGEST_SEARCHED = 1 << 20
# Those of Hugging Face, OpenAI and others, GitHub, GitLab, W&B, Slack, AWS and Google; a JWT; and
# an address with a password.
TOKEN = re.compile(
    r"\b(hf_[A-Za-z0-9]{20}|sk-[\w-]{20}|gh[pousr]_\w{20}|github_pat_|glpat-|wandb_v1_|xox[abp]-"
    r"|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30}|eyJ[\w-]+\.eyJ)|://[^\s/:@]+:[^\s/@{]+@"
)
_NAMED_VALUE = re.compile(r"(?=(?:^|\s)[-+]*([\w.-]+)[= ]['\"]?([^\s'\"]+))")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[^-{$/.][^{/.]{7,}")


def read_variables(env: Env | None, env_file: Path | None) -> dict[str, str]:
    """`--env` wins over the file. No message repeats a value, nor what may be one."""
    given = dict(_from_file(env_file)) if env_file else {}
    if isinstance(env, Mapping):
        env = [name if value is None else f"{name}={value}" for name, value in env.items()]
    for word in [env] if isinstance(env, str) else env or ():
        name, has_value, value = str(word).partition("=")
        if not _NAME.fullmatch(name) or "\0" in value:
            raise InputError(
                "--env takes NAME or NAME=VALUE, where the name has only letters, digits and _."
            )
        if not (has_value or name in os.environ or name in given):
            shown = "a variable" if _looks_like_a_value(name) else name
            raise InputError(
                f"--env names {shown}, which is not set here. Export it, or write --env NAME=VALUE."
            )
        given[name] = value if has_value else os.environ.get(name, given.get(name, ""))
    for name in filter(_OURS.fullmatch, given):
        raise InputError(
            f"{name} cannot be given with --env or --env-file, since rayrig sets it for each "
            "trial. Leave it out."
        )
    return given


def completed(given: Mapping[str, str], names: Collection[str]) -> dict[str, str]:
    """With those of the names that only an earlier launch gave, from this process's own."""
    earlier = [name for name in names if name not in given]
    if lacking := [name for name in earlier if name not in os.environ]:
        raise InputError(
            f"This run folder's trials get {', '.join(lacking)}, and values are never stored. "
            f"Export each, or give --env {lacking[0]}=VALUE or --env-file. To go on without "
            f"one, give --env {lacking[0]}= with no value."
        )
    if earlier:
        _log.info("The trials get %s as set here.", ", ".join(earlier))
    return {**{name: os.environ[name] for name in earlier}, **given}


def without_secrets(plan: Plan, variables: Mapping[str, str], env_file: Path | None) -> Plan:
    """The plan without the `--env-file`, and with a notice if its command holds a token."""
    if env_file:
        plan = _without_file(plan, env_file)
    refuse_to_store(plan, variables)
    return replace(plan, notices=(*plan.notices, *_command_notices(plan, variables)))


def refuse_to_store(plan: Plan, variables: Mapping[str, str]) -> None:
    """The run folder gets a copy of the grid, and of every shipped file."""
    for path, name in _files_holding(plan, mask_of_secrets(variables)):
        raise InputError(
            f"{path} holds the value of {name}, and would be stored in the run folder. Take "
            "the value out of it, list the file in .rayrigignore, or name it with --env-file."
        )


def refuse_to_store_urls(plan: Plan, urls: Sequence[str]) -> None:
    """Those of `--notify`."""
    mask = Mask({str(number): url for number, url in enumerate(urls)})
    for path, _ in _files_holding(plan, mask):
        raise InputError(
            f"{path} holds a URL of --notify, and would be stored in the run folder. Take the URL "
            "out of it, or list the file in .rayrigignore."
        )
    if any(url in command for url in urls for command in _commands(plan)):
        raise InputError(
            "The command holds a URL of --notify, and would be stored in the run folder. Give it "
            "to the program with --env NAME."
        )


def _files_holding(plan: Plan, mask: Mask) -> Iterator[tuple[Path, str]]:
    for path in map(Path, dict.fromkeys([plan.source.path, *plan.files.values()]) if mask else ()):
        is_small = path.is_file() and path.stat().st_size <= _LARGEST_SEARCHED
        if is_small and (name := mask.name_in(path)):
            yield path, name


def _from_file(file: Path) -> Iterator[tuple[str, str]]:
    from dotenv import dotenv_values
    from dotenv.parser import parse_stream

    text = read_text(file, "a file of variables")
    for line in parse_stream(io.StringIO(text)):
        is_bad = line.error or "\0" in (line.value or "")
        is_bare = line.key and line.value is None and line.key not in os.environ
        if is_bad or is_bare or (line.key and not _NAME.fullmatch(line.key)):
            blank = line.original.string.removesuffix(line.original.string.lstrip()).count("\n")
            raise InputError(
                f"{file}, line {line.original.line + blank}: this is not NAME=VALUE. Check its "
                "name and its quotes."
            )
    # A password may hold ${...}, which would silently become nothing.
    for name, value in dotenv_values(stream=io.StringIO(text), interpolate=False).items():
        yield name, os.environ[name] if value is None else os.fsdecode(value.encode())


def _looks_like_a_value(name: str) -> bool:
    """As after `--env $TOKEN`."""
    return not name.isupper() and bool(_RANDOM.fullmatch(name) or TOKEN.match(name))


def _without_file(plan: Plan, file: Path) -> Plan:
    real = file.resolve()
    names = {
        name
        for name, path in {**plan.files, **plan.private}.items()
        if Path(path).name in (file.name, real.name) and Path(path).resolve() == real
    }

    def others(by_name: Mapping[str, str]) -> dict[str, str]:
        return {name: value for name, value in by_name.items() if name not in names}

    if names and plan.manifest:
        plan = with_manifest(plan, replace(plan.manifest, digests=others(plan.manifest.digests)))
    return replace(plan, files=others(plan.files), private=others(plan.private))


def mask_of_secrets(variables: Mapping[str, str]) -> Mask:
    """A short value or a path, as of SORT_KEY=loss, may stand in a project for other reasons."""
    named = {name: value for name, value in variables.items() if is_secret_name(name)}
    return Mask({n: v for n, v in named.items() if is_masked("", v) and not os.path.lexists(v)})


def _command_notices(plan: Plan, variables: Mapping[str, str]) -> Iterator[str]:
    mask = mask_of_secrets(variables)
    if any(_has_token(command) or mask.text(command) != command for command in _commands(plan)):
        yield (
            "The command holds what looks like a token or password. It is stored in the run "
            "folder, and other users of a node can see it. Give it with --env NAME instead, and "
            "have the program read that variable."
        )


def _commands(plan: Plan) -> list[str]:
    trainers = (plan.trainer, *(step.trainer for step in plan.steps))
    return [" ".join(trainer.target) for trainer in trainers if trainer.kind == "command"]


def _has_token(command: str) -> bool:
    pairs = _NAMED_VALUE.findall(command)
    is_named = any(is_secret_name(name) and _RANDOM.fullmatch(value) for name, value in pairs)
    return is_named or TOKEN.search(command) is not None
