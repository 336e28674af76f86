import os

from mltasks.engine.worker.desk import clear_desk, set_desk


def test_what_is_written_is_output_and_the_plans_files_stay_as_they_were(tmp_path):
    files, desk, output = (tmp_path / name for name in ("files", "desk", "output"))
    for folder in (files / "data", output):
        folder.mkdir(parents=True)
    for path in (files / "data/table", files / "script", files / "result", output / "log.txt"):
        path.write_text("old")
        os.utime(path, (0, 0))
    (files / "large").write_bytes(bytes(5 << 20))

    set_desk(desk, files)
    assert (desk / "data/table").read_text() == "old"
    assert (desk / "large").is_symlink()
    for name in ("result", "log.txt"):
        (desk / name).write_text("new")
    clear_desk(desk, files, output)

    kept = {path.name: path.read_text() for path in output.iterdir()}
    assert kept == {"result": "new", "log.txt": "old", "log-2.txt": "new"}
    assert (files / "result").read_text() == (files / "data/table").read_text() == "old"
