"""What an artifact holds, and what a rerun makes of it. test_rerun.py has the real engine."""

import io
import json
import shutil
import tarfile
from pathlib import Path

import openpyxl
import pytest

import rayrig
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal, read_record
from rayrig.artifacts import project_files
from rayrig.artifacts.anonymous import kind_of_error
from rayrig.artifacts.findings import reproduction_document, reproduction_lines
from rayrig.artifacts.screening import Screen
from rayrig_common.errors import InputError
from tests.released.stored import Stored
from tests.sweeping import Project

SECRET = "not-a-real-one-42"
TRAINER = """
    import math, os, random

    def train(params, trial):
        lr = params["lr"]
        if lr == 3:
            raise ValueError("too fast")
        if lr == 4:
            raise InterruptedError
        noise = random.Random(trial.seed).random() + float(os.environ.get("DRIFT", 0)) * (lr == 1)
        return {"loss": math.nan if lr == 2 else lr + noise, "model": os.path.abspath("best.pt")}
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "author").mkdir()
    project = Project(tmp_path / "author", TRAINER, [{"lr": "1 | 1.5 | 2 | 3", "repeats": 2}])
    monkeypatch.chdir(project.code)
    return project


@pytest.fixture
def publish(project, sweep, tmp_path, monkeypatch):
    """Sweep and export. Then only the archive is left, in the current folder."""

    def publish(export=None, **options):
        sweep(project.grid, trainer="train.py:train", out=project.out, **options)
        archive = rayrig.export(
            project.out, "artifact", out=tmp_path / "reader/a.tar.gz", **export or {}
        )
        monkeypatch.chdir(archive.parent)
        shutil.rmtree(tmp_path / "author")
        shutil.rmtree(tmp_path / "cache")
        return Path(archive.name)

    return publish


def contents(archive):
    with tarfile.open(archive) as opened:
        return {
            m.name.partition("/")[2]: opened.extractfile(m).read() for m in opened if m.isfile()
        }


def verdicts(folder):
    found = reproduction_document(Path(folder), read_record(Path(folder)))["reproduction"]
    return {verdict: count for verdict, count in found["verdicts"].items() if count}


def lines(folder):
    return reproduction_lines(Path(folder), read_record(Path(folder)))


ALL_AGAIN = {"identical": 4, "failed again": 2, "NaN again": 2}


def test_it_holds_nothing_of_the_authors_machines(project, publish, tmp_path, monkeypatch):
    monkeypatch.setenv("HUB_TOKEN", SECRET)
    project.write(".env", f"API_KEY={SECRET}-2\n")
    project.write("rayrig.toml", 'inventory = "gateway.secret-lab.example"')
    project.write("old/hosts", "[head]\nn0 ansible_host=n0.secret-lab.example\n")
    project.write("README.md", "About ansible_host=...")
    files = contents(publish(env="HUB_TOKEN"))

    assert files.keys() == {
        *("README.md", "artifact.json", "results.csv", "grid/grid.csv", "locks/installed.txt"),
        *("project/train.py", "project/README.md"),
    }
    for word in (SECRET, "secret-lab", str(tmp_path), "/work/best.pt"):
        assert [name for name in files if word.encode() in files[name]] == []
    readme = files["README.md"].decode()
    assert "the variable HUB_TOKEN" in readme
    assert "the file .env, which set API_KEY" in readme
    digests = json.loads(files["artifact.json"])["record"]["plan"]["manifest"]["digests"]
    assert list(digests) == ["train.py"]


@pytest.mark.parametrize("is_unpacked", [False, True])
def test_a_rerun_reproduces_numbers_failures_and_nan(publish, sweep, monkeypatch, is_unpacked):
    source = publish()
    if is_unpacked:
        shutil.unpack_archive(source, filter="data")
        monkeypatch.chdir("a")
        source = Path()
    first = sweep(source, out="new")

    assert verdicts("new") == ALL_AGAIN
    assert lines("new") == [
        "Reproduced: 8 of 8 trials by loss (4 identical, 2 failed again, 2 NaN again).",
        "The best combination is the same.",
    ]
    assert len(sweep(source, out="new").attempts) == len(first.attempts) == 8


def test_results_that_differ_are_named_with_the_difference(publish, sweep):
    sweep(publish(), out="new", env="DRIFT=0.75")

    counts = "2 identical, 2 failed again, 2 NaN again, 2 different"
    assert lines("new") == [
        f"Reproduced: 6 of 8 trials by loss ({counts}).",
        "  lr 1, seed 0: was 1.844, now 2.594 (+0.75)",
        "  lr 1, seed 1: was 1.134, now 1.884 (+0.75)",
        "The best combination was lr 1, and is now lr 1.5.",
    ]


def test_rounding_is_told_from_identity(publish, sweep):
    sweep(publish(), out="new", env="DRIFT=1e-9")
    assert verdicts("new") == ALL_AGAIN | {"identical": 2, "close": 2}


def test_another_error_is_not_the_same_failure(project, publish, sweep):
    project.write("train.py", "def train(params, trial): raise ValueError(open('key.txt').read())")
    project.write("key.txt", "mine")
    sweep(publish({"leave_out": "key.txt"}), out="new")

    assert verdicts("new") == {"differs": 8}
    assert "was failed (ValueError), now failed (FileNotFoundError)" in lines("new")[1]
    assert lines("new")[-1] == "Not as in the original: the file key.txt, which was not given."


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (
            "python exited with status 1. Its last words: KeyError: 'pw'",
            "exited with status 1, KeyError",
        ),
        (
            "Run.sh exited with status 1. Its last words: [rank0]: torch.OutOfMemoryError: 2 GB",
            "exited with status 1, OutOfMemoryError",
        ),
        ("a.out exited with status 3. Its last words: no /home/me", "exited with status 3"),
        ("RuntimeError: make exited with status 2", "RuntimeError"),
        ("timed out after 5 s. Raise --timeout if it needs more.", "timed out"),
    ],
)
def test_scripts_that_die_of_different_exceptions_have_not_failed_alike(error, kind):
    assert kind_of_error(error) == kind_of_error(kind) == kind


def test_equal_results_from_a_file_that_the_reader_gave_say_so(project, publish, sweep):
    project.write("model.py", "LAYERS = 2")
    archive = publish({"leave_out": "model.py"})
    Path("model.py").write_text("LAYERS = 3")
    sweep(archive, out="new")

    assert verdicts("new") == ALL_AGAIN
    assert "the file model.py, which was given here and cannot be checked" in lines("new")[-1]


def test_a_folder_that_has_the_results_does_not_claim_to_train_them(publish, sweep, caplog):
    caplog.set_level("INFO")
    sweep(archive := publish(), out="new")
    sweep(archive, out="new")
    assert caplog.text.count("Training 8 trials of a.tar.gz afresh.") == 1
    assert "Resuming the rerun in new" in caplog.text


def test_stopped_trials_are_left_out_and_early_stopping_is_off(project, publish, sweep):
    project.set_rows([{"lr": "1 | 4", "node": "pc17"}])
    record = sweep(publish(asha=True, timeout=90), out="new")

    assert [(trial.params["lr"], trial.needs.node) for trial in record.plan.trials] == [(1, None)]
    assert "Left out: 1 trial that the original had not finished." in lines("new")
    with Journal(SweepFolder(Path("new"))) as journal:
        assert (journal.job().rules.asha, journal.job().rules.timeout) == (False, 90)


def test_an_edit_that_was_vouched_for_is_named_as_a_cause(project, publish, sweep, caplog):
    sweep(project.grid, trainer="train.py:train", out=project.out)
    project.write("train.py", TRAINER.replace("lr + noise", "lr + 2 * noise"))
    archive = publish(keep_results=True)
    assert "The project was edited after 6 trials had run" in caplog.text

    sweep(archive, out="new")
    assert "the code, which the author edited after 4 of these had run" in lines("new")[-1]


def test_variables_and_large_data_are_asked_for_before_anything_starts(
    project, publish, sweep, monkeypatch
):
    monkeypatch.setattr(project_files, "MOST_DATA_BYTES", 100)
    project.write("data/small.txt", "s" * 60)
    project.write("data/large.txt", "l" * 70)
    archive = publish(env="DRIFT=0.5")
    assert [name for name in contents(archive) if "data/" in name] == ["project/data/small.txt"]

    with pytest.raises(InputError, match=r"(?s)--env DRIFT=VALUE.*data/large.txt \(70 B, SHA-256"):
        sweep(archive, out="new")
    (large := Path("given/data/large.txt")).parent.mkdir(parents=True)
    large.write_text("L" * 70)
    with pytest.raises(InputError, match=r"large\.txt has other content"):
        sweep(archive, out="new", env="DRIFT=0.5", project="given")
    assert sorted(path.name for path in Path().iterdir()) == ["a.tar.gz", "given"]

    large.write_text("l" * 70)
    record = sweep(archive, out="new", env="DRIFT=0.5", project="given")
    assert ("data/large.txt" in record.plan.files, verdicts("new")) == (True, ALL_AGAIN)


def test_a_copied_run_folder_is_trained_afresh_and_left_as_it_was(
    project, sweep, tmp_path, monkeypatch
):
    for number in range(300):  # So many travel in tar files.
        project.write(f"data/{number}.txt", str(number))
    sweep(project.grid, trainer="train.py:train", out=project.out)
    copy = shutil.copytree(project.out, tmp_path / "copy")
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(tmp_path / "author")
    before = {file: file.read_bytes() for file in copy.rglob("*") if file.is_file()}

    assert len(sweep(copy, out="new").plan.files) == 301
    assert verdicts("new") == ALL_AGAIN
    assert {file: file.read_bytes() for file in copy.rglob("*") if file.is_file()} == before

    with pytest.raises(InputError, match="holds other work"):
        sweep("new", out=copy)
    for part in (copy / "input/by-hash").iterdir():
        part.unlink()
    with pytest.raises(InputError, match=r"has no intact copy of data/0\.txt"):
        sweep(copy, out="newer")


@pytest.mark.parametrize(
    ("name", "text", "found"),
    [
        ("a.py", "login('hf_" + "aB3" * 11 + "')", "a token"),
        ("a.py", "x = 1\nWANDB_API_KEY = '0a1b2c3d4e5f'\n", "a password or key on line 2"),
        ("a.yml", "db:\n  password: hunter22\n", "a password or key"),
        ("a.sh", "rayrig sweep g.csv --notify ntfy://my-topic", "a URL for notifications"),
        ("a.txt", "postgres://me:pw@db/x", "a token"),
        ("a.txt", f"Bearer {SECRET}", "the value of one of the sweep's secret variables"),
        ("a.py", "token = tokenizer_v2\npad_token = '<pad>'\nkey = os.environ['API_KEY']", None),
        ("a.yml", "max_token: 40960000\ntoken: ${oc.env:HF_TOKEN}\n", None),
        ("a.sh", 'rayrig sweep g.csv --notify "$URL" --env TOKEN', None),
    ],
)
def test_secrets_are_told_from_code(name, text, found):
    secret = Screen({"HUB_TOKEN": SECRET}).secret_in(name, text)
    assert found in secret if found else secret is None


def test_a_secret_in_a_file_or_a_workbook_stops_the_export(project, sweep):
    book = openpyxl.Workbook()
    book.active.append(["lr"])
    book.active.append([1])
    book.create_sheet("Notes").append(["ghp_" + "x1" * 18])
    book.save("grid.xlsx")
    project.write(".env", f"API_KEY={SECRET}")
    project.write("conf/a.json", json.dumps({"auth": SECRET}))
    sweep("grid.xlsx", trainer="train.py:train", out=project.out)

    with pytest.raises(InputError, match=r"(?s)grid.xlsx holds.*conf/a.json holds") as refusal:
        rayrig.export(project.out, "artifact")
    assert SECRET not in str(refusal.value)
    assert list(project.out.glob("*.gz")) == []
    with pytest.raises(InputError, match='--leave-out "cnf" matches none'):
        rayrig.export(project.out, "artifact", leave_out="cnf")
    archive = rayrig.export(project.out, "artifact", leave_out="conf", include="grid.xlsx")
    assert [name for name in contents(archive) if name.endswith("json")] == ["artifact.json"]


def repacked(archive, changes):
    files = {f"a/{name}": content for name, content in contents(archive).items()} | changes
    with tarfile.open(archive, "w:gz") as opened:
        for name, content in ((name, content) for name, content in files.items() if content):
            info = tarfile.TarInfo(name)
            info.size = len(content)
            opened.addfile(info, io.BytesIO(content))


def test_a_damaged_or_foreign_archive_is_refused_and_leaves_nothing(publish, sweep):
    whole = (archive := publish()).read_bytes()
    description = contents(archive)["artifact.json"]

    def described(old, new):
        return {"a/artifact.json": description.replace(old, new)}

    cases = [
        (whole[: len(whole) // 2], "is damaged, cut short"),
        (whole[:-8] + bytes(8), "is damaged, cut short"),
        (b"", "is damaged, cut short"),
        (b"<html>Not found</html>", "or no tar archive"),
        ({"a/artifact.json": None}, "is not an artifact"),
        ({"a/artifact.json": b"[1]"}, "artifact.json cannot be read"),
        (described(b'"format": 1', b'"format": 2'), "Upgrade rayrig"),
        (described(b'"train.py": "project/', b'"../train.py": "project/'), "the wrong name"),
        ({"a/project/train.py": b"pass"}, "not as they were exported: project/train.py"),
        ({"a/../../outside": b"x"}, "no plain file within its folder"),
    ]
    for damage, message in cases:
        archive.write_bytes(damage if isinstance(damage, bytes) else whole)
        if isinstance(damage, dict):
            repacked(archive, damage)
        with pytest.raises(InputError, match=message):
            sweep(archive, out="new")
        assert list(Path().iterdir()) == [archive]


def test_the_same_sweep_gives_the_same_bytes_and_exports_outdate_nothing(project, sweep):
    first = sweep(project.grid, trainer="train.py:train", out=".")
    archive = rayrig.export(".", "artifact").read_bytes()
    project.write("figures/ranking.pdf", "")

    assert rayrig.export(".", "artifact").read_bytes() == archive
    assert sweep(project.grid, trainer="train.py:train", out=".").plan.version == first.plan.version


@pytest.mark.parametrize(
    ("name", "message"), [("flow", "is a flow, and only"), ("study", "is a scaling study")]
)
def test_a_flow_or_a_study_is_refused_with_what_to_do(tmp_path, sweep, name, message):
    run = Stored.unpack("d6d0da9", name, tmp_path).run
    with pytest.raises(InputError, match=message):
        rayrig.export(run, "artifact")
    with pytest.raises(InputError, match=message):
        sweep(run, out=tmp_path / "new")
