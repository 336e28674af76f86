"""Rows are sorted by their times, but never by a column that would scramble an ordered file."""

import random
from pathlib import Path

import pytest

from mltasks.antenna.data.options import DatasetOptions
from mltasks.antenna.data.reader import read_dataset
from mltasks.antenna.data.summary import summarise
from tests.sheets import write

DAYS, SLOTS = 9, 8
ORDER = [f"c{number}" for number in range(DAYS * SLOTS)]


def lines_of(spelling):
    """Rows in the order of time. Each has a cell of its own."""
    durations = random.Random(0)
    for number in range(DAYS * SLOTS):
        day, slot = divmod(number, SLOTS)
        hour = 8 + slot
        values = {"day": day, "slot": slot, "hour": hour, "number": number, "dow": (day + 3) % 7}
        values |= {"date": f"2024-06-{day + 13}", "clock": f"{hour:02}:{day:02}"}
        values |= {"twelve": (hour - 1) % 12 + 1, "duration": durations.randrange(50)}
        yield f"{spelling.format(**values)},c{number}\n"


def read(tmp_path, header, lines, **options):
    path = write(tmp_path / "trace.csv", f"{header},cell\n{''.join(lines)}")
    loaded = read_dataset(path, DatasetOptions(**options))
    return list(loaded.dataset.cell_names), " ".join(loaded.notices)


def test_days_and_slots_give_the_true_baseline():
    sample = Path(__file__).parent / "samples" / "day-and-slot.csv"
    for time in ((), ("t",), ("d", "t"), ("3+2",)):
        loaded = read_dataset(sample, DatasetOptions(cell=("x", "y"), time=time))
        assert summarise(loaded).baselines["repeat_last"] == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("header", "spelling", "named", "words"),
    [
        ("t", "{slot}", (), "t has no dates, and starts again in row 10"),
        ("slot", "{slot}", ("slot",), "starts again in row 10"),
        ("time", "{clock}", (), "starts again in row 10"),
        ("time", "06-1{day} {clock}", (), "starts again"),
        ("day", "{dow}", (), "starts again in row 34"),
        ("day,t", "{dow},{slot}", (), "day+t has no dates, and starts again"),
        ("time", "{duration}", (), "may start again each day"),
        ("date,time", "{date},{duration}", (), "time is not, so it seems to be no time of day"),
        ("date,call_time", "{date},{duration}", (), "seems to be no time of day"),
        ("date,call_time", "{date},00:{duration:02}:00", (), "seems to be no time of day"),
        ("call_time", "{duration}.{number}", (), "may be a duration"),
        ("timestamp", "{date} {twelve}:30", (), "12-hour clock without AM or PM"),
        ("date,time", "{date},{twelve}:30", (), "steps back in row 7"),
        ("d,t", "{duration},{number}", (), "column t has no dates, so it only orders"),
        ("d,t", "{duration}.5,{slot}", (), "column t has no dates, and starts again"),
        ("d,t", "{duration},{slot}", (), "column t has no dates, and starts again"),
        ("d", "{duration}", (), "no time column was found"),
        ("call_date", "01/02/2024", (), "no other date settles it"),
    ],
)
def test_an_ordered_file_keeps_its_order_and_a_notice_says_why(
    tmp_path, header, spelling, named, words
):
    cells, notices = read(tmp_path, header, lines_of(spelling), time=named)
    assert cells == ORDER
    assert words in notices


@pytest.mark.parametrize(
    ("header", "spelling", "named"),
    [
        ("t", "{number}", ()),
        ("d,t", "{day},{slot}", ()),
        ("day,timeSlot", "{day},{slot}", ()),
        ("day,hour", "{day},{hour}", ()),
        ("date,hour", "{date},{hour}", ()),
        ("call_date,call_time", "{date},{clock}", ()),
        ("call_date,time", "{date},{clock}", ()),
        ("date,time", "{date} {hour}:59:00,{hour}:59:00", ()),
        ("time,start_time", "{duration},{date} {clock}", ()),
        ("t,start_time", "{number},{date} 08:0{day}", ()),
        ("a,b,c", "{date},{hour},{duration}", ("1+2+3",)),
        ("time", "{day}:{slot:02}:00", ("time",)),
    ],
)
def test_a_shuffled_file_is_put_in_order(tmp_path, header, spelling, named):
    lines = list(lines_of(spelling))
    random.Random(0).shuffle(lines)
    assert read(tmp_path, header, lines, time=named)[0] == ORDER


def test_rows_that_came_late_are_put_in_their_place(tmp_path):
    lines = list(lines_of("{number}"))
    lines[10], lines[13] = lines[13], lines[10]
    assert read(tmp_path, "t", lines)[0] == ORDER


def test_a_logs_parts_in_the_wrong_order_are_sorted_once_the_column_is_named(tmp_path):
    lines = list(lines_of("{number}"))
    lines = lines[40:] + lines[:40]
    assert "To sort by it, name it" in read(tmp_path, "t", lines)[1]
    assert read(tmp_path, "t", lines, time=("t",))[0] == ORDER


def test_a_file_that_is_sorted_by_slot_is_sorted_by_day_first(tmp_path):
    lines = sorted(lines_of("{slot},{day}"))
    assert read(tmp_path, "t,d", lines)[0] == ORDER


def test_a_file_that_is_sorted_by_cell_is_sorted_by_time(tmp_path):
    lines = [f"{time},{cell}\n" for cell in range(3) for time in range(cell, 30, 3)]
    path = write(tmp_path / "trace.csv", "t,cell\n" + "".join(lines))
    assert read_dataset(path).dataset.cells.tolist() == [0, 1, 2] * 10


def test_a_file_with_the_newest_day_first_is_reversed_whole(tmp_path):
    cells, notices = read(tmp_path, "date", reversed([*lines_of("{date}")]))
    assert cells == ORDER
    assert "the reverse of the file's order" in notices


@pytest.mark.parametrize(
    ("header", "spelling", "plain_header"),
    [
        ("utcTimestamp", "{date} {clock}", "other"),
        ("date,call_time", "{date},{clock}", "date,other"),
        ("caller_id", "ann", "other"),
    ],
)
def test_a_column_that_changes_no_result_changes_no_digest(
    tmp_path, header, spelling, plain_header
):
    """Trials are named by the digest, and only the pointer model sees times."""

    def digest(names, model):
        path = write(tmp_path / "trace.csv", f"{names},cell\n{''.join(lines_of(spelling))}")
        return read_dataset(path, DatasetOptions.from_params({"model": model})).dataset.digest()

    assert digest(header, "lstm") == digest(plain_header, "lstm")
    assert (digest(header, "pointer") == digest(plain_header, "pointer")) == (spelling == "ann")
