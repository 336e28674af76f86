from datetime import UTC, datetime, timedelta

import pytest

from mltasks.antenna.data.options import DatasetOptions
from mltasks.antenna.data.reader import read_dataset
from rayrig_common.errors import InputError
from tests.sheets import write

MOMENTS = [
    datetime(2024, 1, 2, 0, 4, 5, tzinfo=UTC),
    datetime(2024, 1, 31, 12, 0, 59, tzinfo=UTC),
    datetime(2024, 3, 5, 21, 30, 0, tzinfo=UTC),
]
MILLISECONDS = [round(moment.timestamp() * 1000) for moment in MOMENTS]


def dataset_of(tmp_path, header, texts, **options):
    lines = "".join(f"{text};{cell}\n" for cell, text in enumerate(texts))
    trace = write(tmp_path / "trace.csv", f"{header};cell\n{lines}")
    return read_dataset(trace, DatasetOptions(**options)).dataset


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S.000000",
        "%Y-%m-%d %H:%M:%S,000 UTC",
        "%Y/%m/%d %H:%M:%S",
        "%Y%m%dT%H%M%SZ",
        "%Y%m%d%H%M%S",
        "%Y-%m-%d_%H-%M-%S",
        "%Y.%m.%d_%H.%M.%S",
        "%Y:%m:%d %H:%M:%S",
        "%Y年%m月%d日 %H:%M:%S",
        "%d/%m/%Y %H:%M:%S",
        "%d.%m.%y, %H:%M:%S",
        "%m/%d/%Y %I:%M:%S %p",
        "%d-%b-%y %H:%M:%S",
        "%B %d, %Y at %I:%M:%S\u202f%p",
        "[%d/%b/%Y:%H:%M:%S +0000]",
        "%a %b %d %H:%M:%S UTC %Y",
        "%a, %d %b %Y %H:%M:%S GMT",
    ],
)
def test_common_spellings_give_the_same_instants(tmp_path, spelling):
    texts = [moment.strftime(spelling) for moment in MOMENTS]
    assert dataset_of(tmp_path, "time", texts).times.tolist() == MILLISECONDS


@pytest.mark.parametrize(
    "spell",
    [
        lambda ms: ms // 1000,
        lambda ms: ms,
        lambda ms: ms * 10**6,
        lambda ms: f"{ms // 1000},0",
        lambda ms: f"{ms // 1000:,}",
        lambda ms: ms / 86_400_000 + 25_569,
        lambda ms: ms if ms == MILLISECONDS[0] else ms // 1000,
    ],
    ids=["s", "ms", "ns", "decimal comma", "grouped", "serial", "mixed"],
)
def test_numbers_in_any_unit_give_the_same_instants(tmp_path, spell):
    assert dataset_of(tmp_path, "time", map(spell, MILLISECONDS)).times.tolist() == MILLISECONDS


def test_an_offset_is_taken_off(tmp_path):
    texts = [f"{moment - timedelta(hours=3.5):%Y-%m-%dT%H:%M:%S}-03:30" for moment in MOMENTS]
    assert dataset_of(tmp_path, "time", texts).times.tolist() == MILLISECONDS


@pytest.mark.parametrize(
    ("header", "spelling", "named"),
    [
        ("Date;Time", "%d/%m/%Y;%H:%M:%S", ()),
        ("DAYS;TIMES", "%Y%m%d;%-H%M%S", ()),
        ("when;clock", "%Y-%m-%d;%H%M%S", ("clock+when",)),
        ("second;minute;hour;day;month;year", "%S;%M;%H;%d;%m;%Y", ()),
    ],
)
def test_several_columns_make_one_time(tmp_path, header, spelling, named):
    texts = [moment.strftime(spelling) for moment in MOMENTS]
    assert dataset_of(tmp_path, header, texts, time=named).times.tolist() == MILLISECONDS


def test_counters_order_the_rows_but_are_no_times(tmp_path):
    dataset = dataset_of(tmp_path, "d;t", ["2;0", "1;47", "1;5"], time=("d", "t"))
    assert (dataset.cell_names, dataset.times) == (("2", "1", "0"), None)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (
            ["01/02/2024", "03/02/2024"],
            'row 2, column time: "01/02/2024" may be 2024-02-01 or 2024-01-02',
        ),
        (["13/02/2024", "14/02/2024", "02/15/2024"], "row 4.*in another order"),
        (["2024-12-02", "13/02/2024"], "may have swapped"),
    ],
)
def test_dates_that_the_data_does_not_settle_are_refused(tmp_path, texts, message):
    with pytest.raises(InputError, match=message):
        dataset_of(tmp_path, "time", texts)
