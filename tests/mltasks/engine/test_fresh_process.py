"""A trial's result does not depend on what ran before it, or beside it."""

import random
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mltasks.plan import Needs
from tests.slots import Node
from tests.sweeping import is_running

CARELESS = """
    import logging, os, random, signal, sys, threading, time
    random.seed(0)
    CONFIG = {"dropout": 0.0}

    def train(params, trial):
        CONFIG.update(params)
        found = {
            "random": random.random(),
            "dropout": CONFIG["dropout"],
            "variable": os.environ.get("FAST"),
            "threads": threading.active_count(),
            "handlers": len(logging.root.handlers),
            "files": " ".join(sorted(set(os.listdir()) - {"__pycache__"})),
            "shipped": open("checkpoints/best.pt").read(),
        }
        logging.basicConfig(filename="x.log")
        logging.error(params["x"])
        os.environ["FAST"] = "yes"
        threading.Thread(target=time.sleep, args=[600], daemon=True).start()
        open("checkpoints/best.pt", "w").write(str(params["x"]))
        time.sleep(0.01)
        found["best"] = open("checkpoints/best.pt").read()
        os.chdir("checkpoints")
        return found
"""
ROWS = [{"x": 0, "dropout": 0.5}, *({"x": x} for x in range(1, 6))]


@settings(max_examples=8)
@given(rows=st.permutations(ROWS), slots=st.integers(1, 3))
def test_results_do_not_depend_on_the_order_of_rows_or_the_number_of_slots(rows, slots):
    files = {"train.py": CARELESS, "checkpoints/best.pt": "shipped"}
    with tempfile.TemporaryDirectory() as folder, Node(Path(folder), files, slots=slots) as node:
        for row, attempt in zip(rows, node.run(*rows), strict=True):
            assert attempt.metrics == {
                "random": random.Random(0).random(),
                "dropout": row.get("dropout", 0),
                "variable": None,
                "threads": 1,
                "handlers": 0,
                "files": "checkpoints train.py",
                "shipped": "shipped",
                "best": row["x"],
            }
            assert node.files_of(attempt)["x.log"].decode() == f"ERROR:root:{row['x']}\n"


def run_twice(folder, top, returned, **rules):
    """Each trial's value of an expression, and how often the file was imported."""
    trainer = (
        f"import os\nopen({str(folder / 'imports')!r}, 'a').write('x')\n{top}\n"
        f"def train(params):\n    return {{'value': {returned}}}"
    )
    with Node(folder, {"train.py": trainer, "lines": "1\n2\n"}, **rules) as node:
        attempts = node.run({}, {})
    assert [attempt.error for attempt in attempts] == [None, None]
    return [each.metrics["value"] for each in attempts], len((folder / "imports").read_text())


COUNTS = ("calls = []", "calls.append(1) or len(calls)")


def test_the_import_is_paid_once(tmp_path):
    assert run_twice(tmp_path, f"import pandas\n{COUNTS[0]}", COUNTS[1]) == ([1, 1], 1)


@pytest.mark.parametrize(
    ("top", "function", "is_loaded"),
    [
        ("from skimage import draw", "draw.disk", True),
        ("import skimage as ski", "ski.draw.no_such_name or ski.draw.disk", True),
        ("from skimage import draw", "os.environ.update(THREADS='1') or draw.disk", False),
    ],
)
def test_what_a_library_imports_lazily_is_loaded_before_the_fork(
    tmp_path, top, function, is_loaded
):
    top = f"import sys\n{top}\ndef later():\n    return {function}"
    returned = "int('skimage.draw.draw' in sys.modules)"
    assert run_twice(tmp_path, top, returned) == ([is_loaded] * 2, 1)


@pytest.mark.parametrize(("env", "is_ours"), [({}, True), ({"GLIBC_TUNABLES": ""}, False)])
def test_malloc_is_tuned_for_forks_unless_the_user_tunes_it(tmp_path, env, is_ours):
    returned = "int('glibc.malloc.hugetlb=1' in os.environ['GLIBC_TUNABLES'])"
    assert run_twice(tmp_path, "", returned, env=env) == ([is_ours] * 2, 1)


def test_with_reuse_process_state_carries_over(tmp_path):
    assert run_twice(tmp_path, *COUNTS, reuse_process=True) == ([1, 2], 1)


@pytest.mark.parametrize(
    ("top", "returned"),
    [
        (
            "from concurrent.futures import ThreadPoolExecutor as T\npool = T(1)\npool.submit(int)",
            "pool.submit(int, 1).result(5)",
        ),
        ("lines = open('lines')", "int(lines.readline())"),
        (
            "import multiprocessing\nshared = multiprocessing.Value('i')",
            "setattr(shared, 'value', shared.value + 1) or shared.value",
        ),
        ("import atexit\natexit.register(print)", "1"),
    ],
    ids=["threads", "open file", "shared memory", "exit handler"],
)
def test_an_import_that_a_fork_would_break_is_repeated(tmp_path, top, returned):
    assert run_twice(tmp_path, top, returned) == ([1, 1], 2)


@pytest.mark.parametrize(
    ("top", "returned"),
    [
        ("import random\nrandom.random()", "random.random()"),
        ("import numpy.random as r\nr.rand()", "r.rand()"),
        ("import random\nown = random.Random()", "own.random()"),
        ("import numpy\nheld = [numpy.random.default_rng()]", "held[0].random()"),
        ("import numpy\nrng = numpy.random.default_rng()", "rng.random()"),
        ("import numpy\nrng = numpy.random.RandomState()", "rng.rand()"),
    ],
)
def test_repeats_without_a_seed_differ(tmp_path, top, returned):
    (first, second), _ = run_twice(tmp_path, top, returned)
    assert first != second


@pytest.mark.parametrize(
    ("top", "returned", "expected"),
    [
        ("from random import *\nseed(3)", "random()", random.Random(3).random()),
        ("import copy, random\nr = copy.copy(random.Random(3))", "r.random()", 0.23796462709189137),
        ("import numpy.random as r\nr.seed(3)", "r.rand()", np.random.RandomState(3).rand()),
        ("import numpy\nr = numpy.random.default_rng(3)", "r.random()", 0.08564916714362436),
    ],
)
def test_a_seed_at_the_top_of_the_file_holds_for_every_trial(tmp_path, top, returned, expected):
    assert run_twice(tmp_path, top, returned) == ([expected] * 2, 1)


@pytest.mark.tensorflow
def test_keras_settings_and_names_do_not_carry_over(tmp_path):
    trainer = """
        import os, keras
        keras.utils.set_random_seed(0)
        IMPORTER = os.getpid()

        def train(params):
            if params["mixed"]:
                keras.mixed_precision.set_global_policy("mixed_float16")
            layer = keras.layers.Dense(1)
            layer.build((None, 1))
            found = {"weight": layer.kernel[0, 0], "name": layer.name, "importer": IMPORTER}
            return found | {"type": layer.compute_dtype}
    """
    with Node(tmp_path, {"train.py": trainer}) as node:
        mixed, plain = node.run({"mixed": True}, {"mixed": False})
    assert mixed.metrics["type"] == "float16"
    assert plain.metrics == mixed.metrics | {"type": "float32"}


@pytest.mark.parametrize("top", ["", "held = open(__file__)"], ids=["forked", "imported anew"])
def test_a_trial_ends_as_a_script_would_and_leaves_no_process(tmp_path, top):
    trainer = f"""
        import atexit, subprocess, threading
        {top}

        def train(params):
            global unflushed
            unflushed = open("open", "w")
            unflushed.write("x")
            atexit.register(lambda: open("last", "w").write("y"))
            threading.Timer(0.1, unflushed.write, ["!"]).start()
            return {{"pid": subprocess.Popen(["setsid", "sleep", "600"]).pid}}
    """
    with Node(tmp_path, {"train.py": trainer}) as node:
        (attempt,) = node.run({})
        assert not is_running(attempt.metrics["pid"])
    assert node.files_of(attempt) == {"log.txt": b"", "open": b"x!", "last": b"y"}


@pytest.mark.long
def test_a_thread_that_never_ends_gets_a_notice_and_the_result_stands(tmp_path):
    trainer = """
        import threading

        def train(params):
            threading.Timer(600, print).start()
            return {"loss": 1}
    """
    with Node(tmp_path, {"train.py": trainer}) as node:
        (attempt,) = node.run({})
    assert (attempt.ending, attempt.metrics) == ("done", {"loss": 1})
    assert "may be cut short" in attempt.notices[0]


def test_each_trial_is_charged_for_its_own_memory_and_time(tmp_path):
    trainer = """
        import time

        def train(params):
            held, began = b"x" * (params["mb"] << 20), time.process_time()
            while time.process_time() < began + params["seconds"]:
                pass
    """
    with Node(tmp_path, {"train.py": trainer}) as node:
        heavy, light = node.run({"mb": 200, "seconds": 0.3}, {"mb": 0, "seconds": 0})
    assert heavy.usage.peak_memory_mb > 200 > 50 > light.usage.peak_memory_mb
    assert heavy.usage.cpu_seconds > 0.3 > light.usage.cpu_seconds


def test_a_child_counts_towards_the_memory_limit_whichever_thread_started_it(tmp_path):
    trainer = """
        import subprocess, sys, threading, time

        def train(params):
            hoarder = [sys.executable, "-c", "import time; x = b'x' * 200_000_000; time.sleep(99)"]
            threading.Thread(target=subprocess.run, args=[hoarder]).start()
            time.sleep(99)
    """
    with Node(tmp_path, {"train.py": trainer}) as node:
        (attempt,) = node.run({}, needs=Needs(memory=100 << 20))
    assert "out of memory" in attempt.error
