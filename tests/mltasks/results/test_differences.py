from dataclasses import replace

import pytest

from mltasks.record import Launch, Machine, Record
from mltasks.results.differences import differences_of
from tests.sheets import plan_of, write

SOFTWARE = {"processor": "Xeon", "system": "Linux", "python": "3.11.7"}
NODE = Machine("a", 4, 0, 2**33, 2, SOFTWARE, packages={"numpy": "2.0", "ray": "2.61"})
FILES = {
    "g.csv": "lr,width\n1,8\n2,16\n",
    "train.py": "def train(params): return open('data/x.txt')",
    "data/x.txt": "1",
}


def run_of(folder, files=None, machines=(NODE,)):
    for name, text in (FILES | (files or {})).items():
        write(folder / name, text)
    plan = plan_of(folder / "g.csv", trainer=f"{folder / 'train.py'}:train")
    return Record(plan, None, [], [Launch(0, 0, machines)])


def differing(*records):
    return {topic: table for topic, table in differences_of(records).items() if table}


CHANGED = ["version 1", "version 2"]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"train.py": f"# A comment.\n{FILES['train.py']}"}, {}),
        ({"g.csv": "width,lr\n16,2\n8,1\n"}, {}),
        ({"g.csv": "lr,width\n1,8\n3,16\n"}, {"Parameters": {"lr": ["1, 2", "1, 3"]}}),
        (
            {"g.csv": "lr,width\n1,16\n2,8\n"},
            {"Parameters": {"(which values go together)": CHANGED}},
        ),
        (
            {"g.csv": "lr,width,repeats\n1,8,2\n2,16,2\n"},
            {"Parameters": {"(seeds)": ["0", "0, 1"]}},
        ),
        ({"train.py": f"{FILES['train.py']}.read()"}, {"Code": {"train.py": CHANGED}}),
        ({"model.py": "x = 1"}, {"Code": {"model.py": ["-", "present"]}}),
        ({"data/x.txt": "2"}, {"Data": {"data/x.txt": CHANGED}}),
    ],
)
def test_only_what_differs_between_two_projects_is_listed(tmp_path, files, expected):
    assert differing(run_of(tmp_path / "a"), run_of(tmp_path / "b", files)) == expected


def test_one_other_value_among_many_is_a_difference(tmp_path):
    grids = ({"g.csv": f"lr\n1|2|3|{middle}|7|8|9\n"} for middle in (4, 5))
    found = differing(*(run_of(tmp_path / name, g) for name, g in zip("ab", grids, strict=True)))
    assert all(cell.startswith("7 values, 1 to 9") for cell in found["Parameters"]["lr"])


def test_packages_and_hardware_are_those_of_all_nodes(tmp_path):
    other = replace(NODE, name="b", gpus=2, packages={"numpy": "2.1", "ray": "2.61", "torch": "2"})
    renamed = run_of(tmp_path, machines=[replace(NODE, name="z")])
    assert differing(run_of(tmp_path), renamed) == {}
    assert differing(renamed, run_of(tmp_path, machines=[NODE, other])) == {
        "Packages": {"numpy": ["2.0", "2.0, 2.1"], "torch": ["-", "2"]},
        "Hardware": {"nodes": ["1", "2"], "GPUs of a node": ["0", "0 on 1, 2 on 1"]},
    }


def test_what_was_not_recorded_is_not_called_the_same(tmp_path):
    run = run_of(tmp_path)
    old = replace(run, plan=replace(run.plan, manifest=None), launches=[])
    unknown = {"(all)": ["recorded", "not recorded"]}
    assert differing(run, old) == dict.fromkeys(("Code", "Data", "Packages", "Hardware"), unknown)
