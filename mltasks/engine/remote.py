"""`ray.remote` for the engine's tasks and actors, each of which brings the engine's code along.

Ray's `py_modules` would do that too. But a worker with a runtime environment imports Ray twice, and
cannot be one of those that Ray has started in advance.
"""

import functools
import hashlib
import importlib.util
import os
import pickle
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import ray
from ray.experimental import internal_kv

from mltasks.engine import engine_files

# A worker that unpickles the following has no engine to import it from yet.
ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])  # type: ignore[no-untyped-call]


def remote_task(function: Callable[..., object], **options: Any) -> Any:
    in_order = (_Engine(), function)  # A tuple is unpickled from the left.

    def task(*arguments: object) -> object:
        return in_order[1](*arguments)

    task.__name__, task.__qualname__ = function.__name__, function.__qualname__
    return ray.remote(**options)(task)


def remote_actor(kind: type, **options: Any) -> Any:
    in_order = (type("WithEngine", (), {"_engine": _Engine()}), kind)
    return ray.remote(**options)(type(kind.__name__, in_order, {"__module__": kind.__module__}))


class _Engine:
    """Unpickling this makes the engine importable. Only `_install` travels, not this class."""

    def __reduce__(self) -> tuple[object, ...]:
        key, files = _key_and_files()
        if not internal_kv._internal_kv_exists(key):  # Ray keeps its `py_modules` there too.
            internal_kv._internal_kv_put(key, pickle.dumps(files))
        return _install, (_origin(), key, list(files))


@functools.cache
def _key_and_files() -> tuple[str, Mapping[str, bytes]]:
    files = engine_files()
    return f"rayrig-engine-{hashlib.sha256(repr(files).encode()).hexdigest()}", files


def skip_extra_serializers() -> None:
    """The engine sends no Arrow table or Pydantic model, whose imports would take 0.25 s."""
    ray.util.serialization_addons.apply = lambda _: None


def _install(origin: str | None, key: str, names: Sequence[str]) -> None:
    """In Ray's folder on the node, where later sweeps find it with its bytecode."""
    skip_extra_serializers()  # Ray never gives this worker to another driver.
    if _origin() == origin:  # The worker has the sender's own copy.
        return
    node: Any = ray._private.worker._global_node
    root = Path(node.get_session_dir_path(), key)
    if not all((root / name).exists() for name in names):
        for name, content in pickle.loads(internal_kv._internal_kv_get(key)).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (draft := root / str(os.getpid())).write_bytes(content)
            draft.replace(root / name)
    if str(root) not in sys.path:
        sys.path.insert(0, str(root))


def _origin() -> str | None:
    found = importlib.util.find_spec("mltasks")
    return found.origin if found else None
