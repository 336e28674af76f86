"""A function of a notebook gives in a trial what it gives there."""

import itertools
import json
import linecache
import os
import subprocess
import sys
import textwrap
from pathlib import Path
from types import ModuleType

import pytest

from rayrig.notebooks.request import request_for
from rayrig.sweeps.request import plan_grid
from rayrig_common.errors import InputError
from tests.sheets import write

_CELLS = itertools.count()
_CALL = "import json, rayrig_function as f; print(json.dumps(f._trainer({'x': 3})))"

NOTEBOOKS = {
    "helpers and imports": """
        import math, xml.dom.minidom, os.path as op
        from pathlib import Path
        from random import random, seed
        SCALE, DATA, unused = 2, Path("a/b"), open
        def helper(x): return x if x < 1 else SCALE + helper(x - 1)
        ---
        def train(params):
            seed(1)
            tag = xml.dom.minidom.parseString("<a/>").firstChild.tagName
            return [math.sqrt(helper(params["x"])), tag, op.basename(DATA), random()]
    """,
    "defaults as they were": """
        from dataclasses import dataclass, field
        LR = 1
        @dataclass
        class Config:
            lr: float = LR
            sizes: list = field(default_factory=lambda: [LR])
            def get(self, lr=LR): return lr
        def train(params, *, lr=LR): return [lr, LR, Config().lr, Config().sizes, Config().get()]
        ---
        LR = 2
    """,
    "classes and their instances": """
        import collections, enum, typing
        class Mode(enum.Enum): A = 1
        class Pair(typing.NamedTuple): a: int = 4
        Point = collections.namedtuple("Point", "x y", defaults=[7])
        class Base:
            lr = 0
            def size(self): return 1
            class Inner: depth = 1
        ---
        class Net(Base):
            def __init__(self): self.mode, self.step = Mode.A, lambda x: x + Base.lr
            def size(self): return super().size() + 10
        Base.lr, Base.Inner.depth, net = 5, 6, Net()
        Base.size = lambda self: 2
        def train(params):
            return [net.size(), net.step(1), net.mode is Mode.A, Base.Inner.depth, Pair(), Point(1)]
    """,
    "closures, lambdas and decorators": """
        import functools, contextlib
        def twice(f):
            @functools.wraps(f)
            def wrapper(*args): return 2 * f(*args)
            return wrapper
        @twice
        def down(n): return 1 if n == 0 else down(n - 1)
        @functools.lru_cache
        def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
        @contextlib.contextmanager
        def four(): yield 4
        def adder(k): return lambda x: lambda y: x + y + k
        steps = {"a": lambda x: x + 1, "b": lambda x: x * 5, "c": adder(3)(1)}
        def fit(params, k):
            with four() as value:
                return [down(3), fib(9), value, k, [step(2) for step in steps.values()]]
        train = functools.partial(fit, k=8)
    """,
    "data that is shared": """
        import numpy as np, types
        seen = []
        X = np.arange(4)
        state = types.SimpleNamespace(seen=seen, X=X, words={"a", "b", "c"}, f=np.sqrt)
        _data = np.ones(2)
        def _load(): return _data.sum()
        def train(params):
            seen.append(_load())
            return [state.seen == seen, state.X is X, state.f(X.sum()), sorted(state.words)]
    """,
    "a helper that was defined again": """
        def helper(): return 1
        old = helper
        ---
        def helper(): return 2
        train = lambda params: [old(), helper()]
    """,
}


@pytest.fixture
def kernel(monkeypatch):
    """Runs cells in a new __main__, and keeps their source as IPython does."""

    def run(text):
        main = ModuleType("__main__")
        monkeypatch.setitem(sys.modules, "__main__", main)
        main._ih = textwrap.dedent(text).split("---\n")
        for cell in main._ih:
            name = f"/cells/{next(_CELLS)}.py"
            monkeypatch.setitem(linecache.cache, name, (0, None, cell.splitlines(True), name))
            exec(compile(cell, name, "exec"), vars(main))
        return main.train

    return run


def planned(trainer, **options):
    """The trial's id, and the shipped files."""
    with request_for({"grid": [{"x": 3}], "trainer": trainer, "out": None, **options}) as request:
        plan = plan_grid(request)
        files = {name: Path(path).read_bytes() for name, path in plan.files.items()}
        return plan.trials[0].id, files


def result_elsewhere(files, folder):
    for name, content in files.items():
        write(folder / name, "").write_bytes(content)
    return json.loads(subprocess.check_output([sys.executable, "-c", _CALL], cwd=folder))


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_it_gives_the_same_in_another_process(kernel, tmp_path, name):
    train = kernel(NOTEBOOKS[name])
    first, files = planned(train)
    assert result_elsewhere(files, tmp_path / "node") == json.loads(json.dumps(train({"x": 3})))
    assert planned(kernel(NOTEBOOKS[name]))[0] == first


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("SCALE = 2", "SCALE = 3", False),
        ("x + 1", "x - 1", False),
        ("arange(4)", "arange(5)", False),
        ("unused = 1", "unused = 2", True),
        ("def train", "# A comment.\ndef train", True),
    ],
)
def test_only_an_edit_of_what_it_uses_outdates_results(kernel, project, old, new, same):
    text = (
        "import numpy as np\nSCALE = 2\nunused = 1\nX = np.arange(4)\n"
        "def helper(x): return x + 1\ndef train(params): return helper(SCALE) * X.sum()"
    )
    write(project / "work.ipynb", "{}")
    write(project / ".gitattributes", "*.ipynb filter=nbstripout")
    before = planned(kernel(text))[0]
    write(project / "work.ipynb", '{"saved": "again"}')
    assert (planned(kernel(text.replace(old, new)))[0] == before) is same


def test_a_script_gives_the_same_ids_in_each_process_and_with_another_row(project):
    script = """
        import sys, types
        from rayrig.notebooks.request import request_for
        from rayrig.sweeps.request import plan_grid
        WORDS = {"a", "b", "c", "d", "e"}
        state = types.SimpleNamespace(words=set("fghij"))
        def train(params): return WORDS, state
        with request_for({"grid": {"x": [1]}, "trainer": train, "out": None}) as request:
            print(plan_grid(request).trials[0].id)
    """
    ids = set()
    for seed, values in (("1", "[1]"), ("2", "[1, 2]")):
        write(project / "run.py", textwrap.dedent(script).replace("[1]", values))
        variables = os.environ | {"PYTHONHASHSEED": seed}
        ids.add(subprocess.check_output([sys.executable, "run.py"], env=variables))
    assert len(ids) == 1


def test_a_module_of_the_project_is_shipped_and_counts(kernel, project, tmp_path, monkeypatch):
    write(project / "lib/own_model.py", "def train(params): return params['x'] + 1")
    monkeypatch.syspath_prepend(project / "lib")
    train = kernel("from own_model import train")
    try:
        before, files = planned(train)
        assert result_elsewhere(files, tmp_path / "node") == 4
        write(project / "lib/own_model.py", "def train(params): return 0")
        assert planned(train)[0] != before
        with pytest.raises(InputError, match=r"own_model is in .*lib, outside the project"):
            planned(train, project=tmp_path / "node")
    finally:
        del sys.modules["own_model"]


def test_a_function_inside_another_module_takes_its_own_variables(tmp_path):
    offset = 2
    _, files = planned(lambda params: json.dumps([params["x"] + offset, len(NOTEBOOKS)]))
    assert result_elsewhere(files, tmp_path / "node") == f"[5, {len(NOTEBOOKS)}]"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("import threading\nlock = threading.Lock()\ntrain = lambda p: lock", "It uses lock, but"),
        ("exec('def train(p): ...')", "Python has kept no source of train"),
        ("def train(lr, depth, width): ...", "Write it as def train"),
        ("class A: ...\na = A()\n---\nclass A: ...\ntrain = lambda p: a", "defined again"),
        ("class A: ...\nclass B(A): ...\n---\nclass A: ...\ntrain = lambda p: B", "defined again"),
        ("def train(p):\n match p:\n  case _: ...", "cannot run on Python 3.9"),
    ],
)
def test_what_cannot_be_sent_is_refused(kernel, text, problem):
    with pytest.raises(InputError, match=problem):
        planned(kernel(text), python="3.9")
