"""Compiling a training loop takes seconds, so a process keeps loops and a node keeps programs."""

import functools
import os
import platform
import shutil
import tarfile
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from mltasks.antenna.cache import Key, NodeCache, digest_of
from mltasks.antenna.examples import Examples
from mltasks.antenna.keras_private import numbering_from
from mltasks.antenna.settings import Settings
from mltasks.antenna.training_loop import TrainingLoop
from rayrig_common.archives import extract

_LOOPS_KEPT = 8

_loops: dict[Key, TrainingLoop] = {}  # The most recently used comes last.
_builds: Counter[Key] = Counter()  # TensorFlow refuses a name twice, even if its loop has gone.


def keep_programs() -> None:
    """Have XLA save what it compiles. This works only before TensorFlow's first operation."""
    flag = f"--tf_xla_persistent_cache_directory='{_programs().name}'"
    if flag not in (flags := os.environ.get("TF_XLA_FLAGS", "")):
        os.environ["TF_XLA_FLAGS"] = f"{flags} {flag}"


def training_loop_for(
    settings: Settings, examples: Examples, device: str, cache: NodeCache
) -> TrainingLoop:
    """A compiled loop, which may have served other trials."""
    # A larger batch would only be padded.
    settings = replace(settings.network_only(), batch_size=min(settings.batch_size, len(examples)))
    key = (settings, tuple(examples.layout.items()), examples.choices, device)
    if (loop := _loops.pop(key, None)) is None:
        # XLA finds a saved program by its names, which must not depend on what was built before.
        keras.backend.clear_session(free_memory=False)
        _builds[key] += 1
        build = (*key, _builds[key])
        with numbering_from(int(digest_of(build)[:12], 16)):
            loop = TrainingLoop(settings, examples)
            _compile(loop, examples, ("programs", *build, *_compiler()), cache)
    _loops[key] = loop
    if len(_loops) > _LOOPS_KEPT:
        del _loops[next(iter(_loops))]
    return loop


def _compile(loop: TrainingLoop, examples: Examples, key: Key, cache: NodeCache) -> None:
    """XLA's folder holds one loop's programs at a time. The cache checks and bounds its copies."""
    folder = Path(_programs().name)

    def compile_and_pack(path: Path) -> None:
        loop.compile(examples)
        with tarfile.open(path, "w") as archive:
            archive.add(folder, ".")

    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(0o700)
    extract(cache.file(key, compile_and_pack), folder)
    loop.compile(examples)


@functools.cache
def _programs() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="rayrig-xla-", ignore_cleanup_errors=True)


def _compiler() -> Key:
    """A program holds machine code, and nodes of several kinds may share one disk."""
    processor = platform.node(), np.show_config(mode="dicts")["SIMD Extensions"]
    variables = ("XLA_FLAGS", "TF_NUM_INTRAOP_THREADS")
    return tf.__version__, keras.__version__, *processor, *map(os.environ.get, variables)
