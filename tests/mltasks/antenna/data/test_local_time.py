"""Days and times of day go by a stamp's own offset; order and gaps go by the true instant."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from pyarrow import parquet

from mltasks.antenna.data.dataset import Dataset
from mltasks.antenna.data.options import DatasetOptions
from mltasks.antenna.data.reader import read_dataset
from tests.sheets import write

HOUR = 3_600_000
WORKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri")


def week(hour, zone):
    """One moment of each day, from Monday."""
    return [datetime(2024, 1, day, hour, tzinfo=ZoneInfo(zone)) for day in range(1, 8)]


def read(tmp_path, texts, cells=None, header="time", **params):
    pairs = zip(texts, cells or range(len(texts)), strict=True)
    lines = "".join(f"{text};{cell}\n" for text, cell in pairs)
    trace = write(tmp_path / "trace.csv", f"{header};cell\n{lines}")
    return read_dataset(trace, DatasetOptions.from_params({"model": "pointer"} | params))


def read_week(tmp_path, moments, spelling, **options):
    texts = [moment.strftime(spelling) for moment in moments]
    return read(tmp_path, texts, [f"{moment:%a}" for moment in moments], **options).dataset


@pytest.mark.parametrize(
    ("hour", "zone", "ahead"),
    [(8, "Asia/Tokyo", 9), (22, "America/St_Johns", -3.5), (5, "Asia/Kathmandu", 5.75)],
)
@pytest.mark.parametrize(
    ("header", "spelling"),
    [
        ("time", "%Y-%m-%dT%H:%M:%S%z"),
        ("time", "%Y-%m-%d %H:%M%z"),
        ("time", "%Y-%m-%d %H:%M:%S %z ZONE"),
        ("time", "%Y-%m-%dT%H:%M:%S%z[Some/Place]"),
        ("time", "%Y%m%dT%H%M%S%z"),
        ("time", "%a %b %d %Y %I:%M %p GMT%z"),
        ("date;time", "%Y-%m-%d;%H:%M:%S%z"),
    ],
)
def test_workdays_are_those_of_the_stamps_own_clock(tmp_path, header, spelling, hour, zone, ahead):
    moments = week(hour, zone)
    dataset = read_week(tmp_path, moments, spelling, header=header, days="workdays")
    assert dataset.cell_names == WORKDAYS
    assert dataset.times.tolist() == [1000 * moment.timestamp() for moment in moments[:5]]
    assert dataset.offsets.tolist() == [ahead * HOUR] * 5


def test_term_ends_and_starts_at_local_midnight(tmp_path):
    texts = ["2025-06-30T23:00-05:00", "2025-07-01T01:00+09:00", "2025-09-01T01:00+09:00"]
    dataset = read(tmp_path, texts, ["June", "July", "September"], days="term").dataset
    assert dataset.cell_names == ("June", "September")


def test_rows_keep_their_true_order_when_the_clock_goes_back(tmp_path):
    texts = ["2024-10-27T02:10+01:00", "2024-10-26T22:00-04:00", "2024-10-27T02:50+02:00"]
    dataset = read(tmp_path, texts, ["winter", "abroad", "summer"]).dataset
    assert dataset.cell_names == ("summer", "winter", "abroad")
    assert ((dataset.times - dataset.times[0]) / 60_000).tolist() == [0, 20, 70]
    assert (dataset.offsets / HOUR).tolist() == [2, 1, -4]


@pytest.mark.parametrize(
    ("zone", "hours"), [("Europe/Berlin", [1, 2]), ("+09:00", [9, 9]), ("UTC", None)]
)
def test_a_parquet_columns_zone_gives_each_rows_offset(tmp_path, zone, hours):
    moments = [datetime(2024, month, 7, 23, 30, tzinfo=UTC) for month in (1, 7)]  # Sundays.
    times = pa.array([*moments, moments[1] + timedelta(hours=12)], pa.timestamp("us", zone))
    path = tmp_path / "trace.parquet"
    parquet.write_table(pa.table({"time": times, "cell": ["a", "b", "noon"]}), path)
    dataset = read_dataset(path, DatasetOptions(days="workdays")).dataset
    if hours:
        assert dataset.cell_names == ("a", "b", "noon")
        assert dataset.times[:2].tolist() == [1000 * moment.timestamp() for moment in moments]
        assert (dataset.offsets[:2] / HOUR).tolist() == hours
    else:
        assert (dataset.cell_names, dataset.offsets) == (("noon",), None)


def test_a_time_without_an_offset_among_others_gets_a_notice(tmp_path):
    texts = ["2024-01-01T08:00+09:00", "2024-01-02T08:00Z", "2024-01-03T08:00+00:00", "never"]
    assert not [each for each in read(tmp_path, texts).notices if "has offsets" in each]
    notices = read(tmp_path, [*texts, "2024-01-04T08:00"]).notices
    assert [each for each in notices if "has offsets, but none in 1 row (row 6)" in each]


@pytest.mark.parametrize(
    ("zone", "model", "days", "same"),
    [
        ("UTC", "pointer", "all", True),
        ("UTC", "pointer", "workdays", True),
        ("Asia/Tokyo", "gru", "all", True),
        ("Asia/Tokyo", "gru", "workdays", False),
        ("Asia/Tokyo", "pointer", "all", False),
    ],
)
def test_a_digest_differs_from_the_released_one_only_if_the_numbers_do(
    tmp_path, zone, model, days, same
):
    released = {"all": "a6bcd0f3b55d633943c50ea4", "workdays": "49560d06362b597fd625fa33"}[days]
    moments = week(8, "Asia/Tokyo")
    texts = [moment.astimezone(ZoneInfo(zone)).isoformat() for moment in moments]
    trace = read(tmp_path, texts, [f"{moment:%a}" for moment in moments], model=model, days=days)
    assert trace.dataset.digest().startswith(released) is same


def test_offsets_reach_the_nodes(tmp_path):
    dataset = read_week(tmp_path, week(8, "Asia/Tokyo"), "%Y-%m-%dT%H:%M%z")
    dataset.save(tmp_path / "trace.npz")
    assert Dataset.load(tmp_path / "trace.npz").offsets.tolist() == [9 * HOUR] * 7
