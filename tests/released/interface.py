"""What programs can use of the rayrig that is installed, as JSON. pin.py runs this in a release.

Where order counts, as for positional arguments, there is a list. Elsewhere there are keys.
"""

import dataclasses
import inspect
import json
import typing
from enum import EnumType

import typer
import yaml

import rayrig
from mltasks.engine.worker.runner.context import TrialContext
from provision.converge.settings import PLAYBOOKS, defaults
from rayrig.cli import build_app


def describe():
    public = {name: getattr(rayrig, name) for name in rayrig.__all__}
    return {
        "functions": {
            name: function(each) for name, each in public.items() if inspect.isfunction(each)
        },
        "classes": {name: class_(each) for name, each in public.items() if inspect.isclass(each)},
        # `report` takes any keyword, so its signature does not show that `epoch=` still works.
        "trial": {
            "members": members(TrialContext),
            "report": function(TrialContext.report)["positional"],
        },
        "commands": command(typer.main.get_command(build_app())),
        "settings": {
            name: "a URL" if "://" in str(value) else value for name, value in defaults().items()
        },
        "playbooks": {name: tags(PLAYBOOKS / name) for name in ("site.yml", "down.yml")},
    }


def function(callable_):
    parameters = inspect.signature(callable_).parameters.values()
    by_position = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    named = [
        each for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
    ]
    return {
        "positional": [each.name for each in parameters if each.kind in by_position],
        "by name": dict.fromkeys((each.name for each in named), True),
        "defaults": {
            each.name: repr(each.default) for each in named if each.default is not each.empty
        },
        "required": [each.name for each in named if each.default is each.empty],
    }


def class_(cls):
    bases = dict.fromkeys((base.__name__ for base in cls.__mro__[1:]), True)
    if not dataclasses.is_dataclass(cls):
        return {"bases": bases}
    # A program also reaches the dataclasses that its fields hold.
    parts = {
        field.name: class_(hint)
        for field in dataclasses.fields(cls)
        for hint in (field.type, *typing.get_args(field.type))
        if dataclasses.is_dataclass(hint)
    }
    return {"bases": bases, "members": members(cls), "parts": parts} | function(cls)


def members(cls):
    names = [*dir(cls), *(field.name for field in dataclasses.fields(cls))]
    return {name: True for name in sorted(names) if not name.startswith("_")}


def command(found):
    arguments = [each for each in found.params if each.param_type_name == "argument"]
    options = [each for each in found.params if each not in arguments]
    return {
        "positional": [argument(each) for each in arguments],
        "options": {
            flag: option(each) for each in options for flag in (*each.opts, *each.secondary_opts)
        },
        "required": [
            each.opts[0] if each in options else arguments.index(each)
            for each in found.params
            if each.required
        ],
        "commands": {name: command(each) for name, each in getattr(found, "commands", {}).items()},
    }


def argument(found):
    return {"choices": choices(found)} | ({"many": True} if found.nargs < 0 else {})


def option(found):
    return {
        "takes a value": not found.is_flag,
        "default": str(found.default),
        "choices": choices(found),
    } | ({"many": True} if found.multiple else {})


def choices(found):
    hint = found.type_descriptor.annotation
    if isinstance(hint, EnumType):
        return {each.value: True for each in hint}
    return dict.fromkeys(
        typing.get_args(hint) if typing.get_origin(hint) is typing.Literal else (), True
    )


def tags(playbook):
    plays = yaml.safe_load(playbook.read_text())
    steps = (step for play in plays for kind in ("roles", "tasks") for step in play.get(kind, ()))
    return {tag: True for step in steps if isinstance(step, dict) for tag in step.get("tags", ())}


if __name__ == "__main__":
    print(json.dumps(describe(), indent=1))
