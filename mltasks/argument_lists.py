"""The placeholders that stand for all parameters: {args}, {overrides} and W&B's macros."""

import json
import re
from collections.abc import Callable, Collection, Mapping

from mltasks.plan import LABELS, Value
from rayrig_common.messages import key_of

WANDB = "wandb."  # Before the name of a macro, so that its ${args} is {wandb.args}.

_PLAIN_NEGATIVE = re.compile(r"-[0-9]*\.?[0-9]+")  # argparse takes -1e-05 for an option.
_HYDRA_WORD = re.compile(r"[A-Za-z0-9_/:+.$%*@?|-]+")
_HYDRA_OTHER_TYPE = re.compile(r"(?i)true|false|[-+]?[0-9_]*\.?[0-9_]+\.?(e[-+]?[0-9]+)?")
_HYDRA_SYNTAX = re.compile(r"""\[.*\]|\{.*\}|'.*'|".*"|[\w/.-]*\$\{[\w.:,]+\}[\w/.${}-]*""")


def option_for(name: str) -> str:
    return name if name.startswith("-") else f"--{name}"


def _as_option(name: str, value: Value) -> list[str]:
    option, text = option_for(name), str(value)
    if isinstance(value, bool):
        return [option] * value
    if text.startswith("-") and not _PLAIN_NEGATIVE.fullmatch(text):
        return [f"{option}={text}"]
    return [option, text]


def _as_override(name: str, value: Value) -> list[str]:
    """Text stays text, unless it is written as a list, a dict, an interpolation or null."""
    if not isinstance(value, str):
        return [f"{name}={str(value).lower()}"]
    is_word = _HYDRA_WORD.fullmatch(value) and not _HYDRA_OTHER_TYPE.fullmatch(value)
    if is_word or _HYDRA_SYNTAX.fullmatch(value):
        return [f"{name}={value}"]
    # In Hydra's quotes, a backslash is special only before a quote.
    escaped = re.sub(r"(\\*)('|\Z)", lambda found: 2 * found[1] + "\\'" * len(found[2]), value)
    return [f"{name}='{escaped}'"]


_EACH: Mapping[str, Callable[[str, Value], list[str]]] = {
    "args": _as_option,
    "overrides": _as_override,
    f"{WANDB}args": lambda name, value: [f"--{name}={value}"],
    f"{WANDB}args_no_equals": lambda name, value: [f"--{name}", str(value)],
    f"{WANDB}args_no_hyphens": lambda name, value: [f"{name}={value}"],
    f"{WANDB}args_append_hydra": lambda name, value: [f"+{name}={value}"],
    f"{WANDB}args_override_hydra": lambda name, value: [f"++{name}={value}"],
    f"{WANDB}args_no_boolean_flags": lambda name, value: (
        [f"--{name}"] * value if isinstance(value, bool) else [f"--{name}={value}"]
    ),
}
LISTS = (*_EACH, f"{WANDB}args_json")


def arguments_for(
    placeholder: str, params: Mapping[str, Value], taken: Collection[str | None]
) -> list[str]:
    """Labels are left out, and so are the parameters that other placeholders have `taken`."""
    if placeholder not in _EACH:
        return [json.dumps(dict(params))]
    has_labels = not placeholder.startswith(WANDB)
    return [
        argument
        for name, value in params.items()
        if name not in taken and not (has_labels and key_of(name) in LABELS)
        for argument in _EACH[placeholder](name, value)
    ]
