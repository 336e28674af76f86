"""Each attempt finds the project as it was shipped, and what it writes there comes back."""

import sys

import pytest

from mltasks.engine.worker.outputs import LIMIT_BYTES, fetch_left
from mltasks.plan import Trainer
from mltasks.record import is_asked_for
from tests.slots import Node

LARGE = 70 << 20  # More than a slot copies.

RUNS_ITS_ROW = """
    import os, pathlib, shutil, time
    from pathlib import Path

    def tree():
        found = (path for path in Path().rglob("*") if "__pycache__" not in path.parts)
        return repr({str(p): p.is_file() and p.read_text()[:20] for p in sorted(found)})

    def train(params, trial):
        scope = {**globals(), "trial": trial, "result": None}
        exec(params["do"], scope)
        return {"result": scope["result"]}
"""
PROJECT = {"train.py": RUNS_ITS_ROW, "model.pt": "shipped", "checkpoints/best.pt": "shipped"}


def do(code):
    return {"do": code}


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with Node(tmp_path_factory.mktemp("workdir"), PROJECT) as node:
        yield node


@pytest.mark.parametrize(
    ("code", "comes_back"),
    [
        ("open('model.pt', 'w').write('written')", {"model.pt": b"written"}),
        ("open('checkpoints/best.pt', 'a').write('!')", {"checkpoints/best.pt": b"shipped!"}),
        ("Path(__file__).with_name('new').write_text('x')", {"new": b"x"}),
        ("os.makedirs('a/b'); Path('a/b/c').write_text('x'); os.mkdir('d')", {"a/b/c": b"x"}),
        ("os.rename('model.pt', 'old.pt')", {"old.pt": b"shipped"}),
        ("shutil.rmtree('checkpoints'); os.remove('train.py')", {}),
        (
            "shutil.rmtree('checkpoints'); Path('checkpoints').write_text('x')",
            {"checkpoints": b"x"},
        ),
        (
            "os.remove('model.pt'); os.mkdir('model.pt'); open('model.pt/x', 'w')",
            {"model.pt/x": b""},
        ),
        ("os.mkfifo('pipe'); os.symlink('/', 'root'); os.chdir('checkpoints')", {}),
        ("Path('log.txt').write_text('mine')", {"log-2.txt": b"mine"}),
        (
            "(trial.dir / 'a').write_text('1'); os.mkdir('a'); Path('a/b').write_text('2')",
            {"a": b"1", "a-2/b": b"2"},
        ),
    ],
)
def test_what_a_trial_writes_comes_back_and_never_reaches_the_next(node, code, comes_back):
    before, changing, after = node.run(do("result = tree()"), do(code), do("result = tree()"))
    assert changing.ending == "done"
    assert {n: c for n, c in node.files_of(changing).items() if n != "log.txt"} == comes_back
    assert "'checkpoints/best.pt': 'shipped'" in before.metrics["result"]
    assert after.metrics == before.metrics
    assert node.files_of(after) == {}


def test_a_folder_that_a_trial_links_to_is_left_alone(node, tmp_path):
    (tmp_path / "best.pt").write_text("the user's")
    code = f"shutil.rmtree('checkpoints'); os.symlink({str(tmp_path)!r}, 'checkpoints')"
    _, after = node.run(do(code), do("result = open('checkpoints/best.pt').read()"))
    assert after.metrics == {"result": "shipped"}
    assert (tmp_path / "best.pt").read_text() == "the user's"


def test_each_trial_has_a_short_and_empty_temporary_folder(node):
    code = (
        "import tempfile; result = f'{tempfile.gettempdir()} {os.listdir(os.getenv(\"TMPDIR\"))}'"
    )
    first, second = node.run(*[do(f"{code}; tempfile.mkstemp()")] * 2)
    (one, content), (other, next_content) = (a.metrics["result"].split() for a in (first, second))
    assert one != other
    assert len(one) < 50
    assert content == next_content == "[]"
    assert node.run(do(f"result = os.path.exists({other!r})"))[0].metrics == {"result": False}


def test_large_data_is_one_file_for_all_slots_and_trials(tmp_path):
    with Node(tmp_path, PROJECT | {"data/big.npy": bytes(LARGE)}, slots=2) as node:
        attempts = node.run(*[do("time.sleep(0.1); result = os.stat('data/big.npy').st_ino")] * 4)
    (shipped,) = tmp_path.glob("node/**/files/data/big.npy")
    assert {attempt.metrics["result"] for attempt in attempts} == {shipped.stat().st_ino}


@pytest.mark.parametrize(("name", "restarts"), [("big.pt", False), ("big.npy", True)])
def test_writing_to_a_large_shipped_file_changes_no_other_result(tmp_path, name, restarts):
    script = """
        first=$(head -c 1 "$1"); [ "$2" = reads ] || printf "$2" >"$1"
        sleep 0.5; echo "{\\"first\\": \\"$first\\", \\"last\\": \\"$(head -c 1 "$1")\\"}"
    """
    trainer = Trainer("command", ("sh", "run.sh", name, "{x}"))
    with Node(tmp_path, {"run.sh": script, name: b"s" * LARGE}, slots=2, trainer=trainer) as node:
        attempts = node.run(*({"x": x} for x in ("reads", "a", "b", "reads")))
    assert [each.metrics["first"] + each.metrics["last"] for each in attempts] == [
        *("ss", "sa", "sb", "ss")
    ]
    assert [node.files_of(each).get(name) for each in attempts] == [None, b"a", b"b", None]
    assert any(name in notice for each in attempts for notice in each.notices) == restarts


def test_files_over_the_limit_are_named_and_can_be_fetched_later(tmp_path):
    code = f"[open(name, 'w').truncate({LIMIT_BYTES + 1}) for name in ('a.pt', 'b.pt', 'c.bin')]"
    with Node(tmp_path, PROJECT, keep=("*.bin",)) as node:
        attempt, _ = node.run(do(f"{code}; open('small', 'w').write('x')"), do(""))
        assert node.files_of(attempt).keys() == {"log.txt", "small", "c.bin"}
        assert attempt.left == ["a.pt", "b.pt"]
        (notice,) = attempt.notices
        assert "a.pt, b.pt (200 MB)" in notice
        assert "--keep a.pt" in notice

        again = node.call(fetch_left, node.node_folder, attempt, ["b.pt"])
        assert again.left == ["a.pt"]
        assert len(node.files_of(again)["b.pt"]) == LIMIT_BYTES + 1
        assert "a.pt" not in node.files_of(again)


@pytest.mark.parametrize(
    ("pattern", "is_kept"),
    [
        *((each, True) for each in ("best.pt", "*.pt", "**/*.pt", "out", "./out/", "out/**/*.pt")),
        *((each, False) for each in ("est.pt", "*.p", "ou", "other/*.pt")),
    ],
)
def test_keep_takes_names_folders_and_wildcards(pattern, is_kept):
    assert is_asked_for("out/best.pt", [pattern]) == is_kept


@pytest.mark.parametrize("reuse_process", [False, True])
def test_what_the_import_writes_is_there_for_every_trial(tmp_path, reuse_process):
    trainer = """
        import os
        os.mkdir("results")
        with open("download", "x") as file:
            file.write("data")

        def train(params):
            open("results/mine", "x").write(data := open("download").read())
            return {"data": data}
    """
    with Node(tmp_path, {"train.py": trainer}, reuse_process=reuse_process) as node:
        for attempt in node.run({}, {}, {}):
            assert attempt.metrics == {"data": "data"}
            assert node.files_of(attempt) == {"log.txt": b""} | dict.fromkeys(
                ("download", "results/mine"), b"data"
            )


def test_a_trial_that_changes_what_the_import_wrote_changes_it_for_itself(tmp_path):
    trainer = """
        with open("table", "x") as file:
            file.write("0")

        def train(params):
            before = open("table").read()
            open("table", "w").write(str(params["x"]))
            return {"before": before}
    """
    with Node(tmp_path, {"train.py": trainer}) as node:
        attempts = node.run({"x": 1}, {"x": 2})
    assert [attempt.metrics for attempt in attempts] == [{"before": 0}] * 2
    assert [node.files_of(attempt)["table"] for attempt in attempts] == [b"1", b"2"]


def test_a_command_has_its_own_temporary_folder_too(tmp_path):
    program = """
        import os, tempfile
        print({"n": len(os.listdir(tempfile.gettempdir()))})
        tempfile.mkstemp()
    """
    trainer = Trainer("command", (sys.executable, "run.py"))
    with Node(tmp_path, {"run.py": program}, trainer=trainer) as node:
        assert [node.files_of(each)["log.txt"] for each in node.run({}, {})] == [b"{'n': 0}\n"] * 2


@pytest.mark.parametrize(
    "path",
    [
        "tempfile.mkdtemp() + '/best.pt'",
        "tempfile.gettempdir() + '/best.pt'",
        "tempfile.mktemp(); open(BEST, 'w').close()",
        "'../models/best.pt'; os.mkdir('../models')",
    ],
)
def test_a_path_from_the_import_leads_to_no_other_trials_file(tmp_path, path):
    trainer = f"""
        import os, tempfile
        BEST = {path}

        def train(params):
            open(BEST, "a").write(str(params["x"]))
            return {{"read": open(BEST).read()}}
    """
    with Node(tmp_path, {"train.py": trainer}) as node:
        attempts = node.run({"x": 1}, {"x": 2}, {"x": 3})
    assert [attempt.metrics["read"] for attempt in attempts] == [1, 2, 3]
    assert any("../models" in notice for notice in attempts[0].notices) == (".." in path)


def test_a_module_that_a_trial_writes_is_not_cached_for_the_next(node):
    code = "import sys; sys.dont_write_bytecode = False; Path('made.py').write_text('X = {}')"
    attempts = node.run(*(do(f"{code.format(x)}; from made import X as result") for x in range(3)))
    assert [attempt.metrics["result"] for attempt in attempts] == [0, 1, 2]


def test_a_file_copied_over_one_of_its_size_and_age_is_put_back(node):
    code = "shutil.copy2('checkpoints/best.pt', 'model.pt')"
    assert "model.pt" in node.files_of(*node.run(do(code)))
