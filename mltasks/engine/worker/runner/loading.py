"""Finds the trainer's function."""

import gc
import importlib
import importlib.machinery
import importlib.util
import inspect
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from .context import TrialContext
from .own_package import own_package

Train = Callable[[dict[str, Any], TrialContext], object]

_OUR_PACKAGES = ("mltasks", "monitoring", "playbooks", "provision")
_NOT_FOR_BUILTIN = ("matplotlib", "pandas", "scipy", "sklearn")


def add_import_paths(paths: list[str]) -> None:
    """Folders of the working folder, for this process and the programs that it starts."""
    if folders := [str(Path.cwd() / path) for path in paths]:
        sys.path[:0] = folders
        inherited = filter(None, [os.environ.get("PYTHONPATH")])
        os.environ["PYTHONPATH"] = os.pathsep.join([*folders, *inherited])


def load_builtin(packages: list[str]) -> Train:
    """Takes the folders of our packages, since this Python may not have them installed."""
    for folder in map(Path, packages):
        if folder.name not in sys.modules:
            _import_file(folder.name, folder / "__init__.py")
    # Keras would import these if they are installed, and the collector would scan TensorFlow's
    # modules again and again. Each takes about a second.
    unused = [name for name in _NOT_FOR_BUILTIN if name not in sys.modules]
    sys.modules.update(dict.fromkeys(unused))  # type: ignore[arg-type]
    gc.disable()
    try:
        train: Train = importlib.import_module("mltasks.antenna.trainer").train
    finally:
        gc.freeze()
        gc.enable()
        for name in unused:
            del sys.modules[name]
    return train


def load_function(file: Path, name: str) -> Train:
    function = getattr(_import_trainer(file), name)
    signature = inspect.signature(function)
    if "trial" in signature.parameters and _accepts(signature, None, trial=None):
        return lambda params, trial: function(params, trial=trial)
    if _accepts(signature, None, None):
        return lambda params, trial: function(params, trial)
    return lambda params, _: function(params)


def _import_trainer(file: Path) -> ModuleType:
    """As a module of its package if it imports that, and else as Python would run it."""
    package = own_package(file, within=Path.cwd())
    first = (package or file).parent
    if str(first) not in sys.path:
        sys.path.insert(0, str(first))
    # A folder without __init__.py would lose to an installed package of the same name.
    for ours in _OUR_PACKAGES:
        spec = importlib.machinery.PathFinder.find_spec(ours, [str(first)])
        if spec and spec.loader is None:
            sys.modules[ours] = importlib.util.module_from_spec(spec)
    if package is None:
        return _import_file(file.stem, file)
    sys.path.append(str(file.parent))  # Last, so that its datasets.py hides no installed package.
    return importlib.import_module(".".join(file.relative_to(first).with_suffix("").parts))


def _accepts(signature: inspect.Signature, *args: None, **kwargs: None) -> bool:
    try:
        signature.bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def _import_file(name: str, file: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, file)
    if spec is None or spec.loader is None:
        raise ImportError(f"{file.name} is not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
