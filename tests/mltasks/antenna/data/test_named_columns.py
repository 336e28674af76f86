import numpy as np
import pandas as pd
import pytest

from mltasks.antenna.data.dataset import Dataset
from mltasks.antenna.data.options import DatasetOptions
from mltasks.antenna.data.reader import read_dataset
from rayrig_common.errors import InputError
from tests.sheets import write, write_workbook

ROWS = [
    ["user", "time", "cell", "Signal (dBm)", "speed", "set"],
    ["b", 1, "x", -71.5, 1250, "Train"],
    ["a", 2, "y", None, 0, "VALID"],
    ["a", 1, "x", -80, None, None],
    ["b", 2, "y", -90.25, 3, "test"],
]


def read(path, **options):
    return read_dataset(path, DatasetOptions(**options))


def in_format(folder, name):
    table = pd.DataFrame(ROWS[1:], columns=ROWS[0])
    match name:
        case "t.xlsx":
            write_workbook(folder / name, data=ROWS)
        case "t.parquet":
            table.to_parquet(folder / name)
        case "commas.csv":
            table.to_csv(folder / name, index=False, sep=";", decimal=",", na_rep="NA")
        case _:
            table.to_csv(folder / name, index=False)
    return folder / name


@pytest.mark.parametrize("name", ["t.csv", "commas.csv", "t.xlsx", "t.parquet"])
def test_features_and_marks_follow_their_rows_however_the_file_was_saved(tmp_path, name):
    loaded = read(in_format(tmp_path, name), features="signal dbm+speed", split="set")
    loaded.dataset.save(tmp_path / "saved.npz")
    dataset = Dataset.load(tmp_path / "saved.npz")
    expected = {"Signal (dBm)": [-80, np.nan, -71.5, -90.25], "speed": [np.nan, 0, 1250, 3]}
    np.testing.assert_equal({name: list(each) for name, each in dataset.features.items()}, expected)
    assert dataset.marks.tolist() == [0, 2, 1, 3]
    clean = read(in_format(tmp_path, "clean.csv"), features="4+5", split="6")
    assert dataset.digest() == clean.dataset.digest()
    assert not [notice for notice in loaded.notices if "split" in notice or "marked" in notice]


@pytest.mark.parametrize("written", ["speed, Signal (dBm)", "5;4", "speed + 4 + speed"])
def test_several_features_may_be_joined_in_any_usual_way(tmp_path, written):
    dataset = read(in_format(tmp_path, "t.csv"), features=written).dataset
    assert list(dataset.features) == ["speed", "Signal (dBm)"]


def test_text_in_a_dropped_row_is_no_fault(tmp_path):
    path = write(tmp_path / "t.csv", "cell,speed\na,1\ncell,speed\n,fast\nb,TRUE\n")
    assert read(path, features="speed").dataset.features["speed"].tolist() == [1, 1]


def test_a_split_that_is_out_of_order_or_starts_with_a_target_gets_notices(tmp_path):
    path = write(tmp_path / "t.csv", "user,cell,set\n1,a,val\n1,b,train\n1,c,train\n2,a,train\n")
    *_, first, late = read(path, split="set").notices
    assert first.endswith("That leaves out 1 row marked val or test.")
    assert "comes before 2 rows marked train" in late


def test_marked_rows_that_a_filter_drops_and_val_after_test_get_notices(tmp_path):
    path = write(tmp_path / "t.csv", "cell,set\na,train\nb,test\nb,test\nc,val\n")
    *_, dropped, late = read(path, split="set", changes_only=True).notices
    assert dropped.endswith("leaves out 1 row marked val or test.")
    assert "A test row of the same user comes before 1 row marked val" in late


def test_namesakes_stay_apart_and_androids_unavailable_is_a_gap(tmp_path):
    path = write(tmp_path / "t.csv", "cell,f,f,lat,lon\na,1,2147483647,0,0\n")
    loaded = read(path, features="2+3+4+5")
    np.testing.assert_equal(list(loaded.dataset.features.values()), [[1], [np.nan], [0], [0]])
    assert loaded.notices[-1].endswith("the features lat and lon are taken as coordinates.")


def test_a_point_that_may_group_thousands_is_refused_beside_decimal_commas(tmp_path):
    path = write(tmp_path / "t.csv", "cell;signal;speed\na;-80,5;937\nb;-70,1;1.554\n")
    with pytest.raises(InputError, match=r'cell C3, column "speed": "1\.554" is ambiguous'):
        read(path, features="signal+speed")


def test_a_features_name_may_have_a_comma(tmp_path):
    path = write(tmp_path / "t.csv", 'cell,RSRP,"Speed, m/s"\na,1,2\n')
    assert list(read(path, features="RSRP+Speed, m/s").dataset.features) == ["RSRP", "Speed, m/s"]
