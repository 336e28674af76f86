import pytest

from rayrig_common.files import atomic_write


@pytest.mark.parametrize("durable", [False, True])
def test_the_old_file_stays_until_the_new_one_is_whole(tmp_path, durable):
    target = tmp_path / f"{'n' * 250}.csv"
    target.write_text("old")

    with atomic_write(target, durable=durable) as draft:
        draft.write_text("new")
        assert (target.read_text(), draft.suffix) == ("old", ".csv")

    assert [file.read_text() for file in tmp_path.iterdir()] == ["new"]


@pytest.mark.parametrize("make", ["touch", "mkdir"])
def test_a_write_that_fails_leaves_nothing(tmp_path, make):
    def write():
        with atomic_write(tmp_path / "out") as draft:
            getattr(draft, make)()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()

    assert not list(tmp_path.iterdir())
