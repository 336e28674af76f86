from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mltasks.sheets.tables.numbers import AmbiguousNumberError, read_number
from mltasks.sheets.tables.sheet import column_index, column_letters


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0,01", "0.01"),
        (",5", "0.5"),
        ("0,001", "0.001"),
        ("1e-3", "0.001"),
        ("1,000E-03", "0.001"),
        ("20%", "0.2"),
        ("12,5 %", "0.125"),
        ("64.0", "64"),
        ("\u22120.5", "-0.5"),
        ("\uff16\uff14", "64"),
        ("1\u00a0234,5", "1234.5"),
        ("1'000", "1000"),
        ("1,234.5", "1234.5"),
        ("1.234,5", "1234.5"),
        ("1,000,000", "1000000"),
    ],
)
def test_each_spelling_of_a_number_is_read(text, value):
    assert read_number(text) == Decimal(value)


@pytest.mark.parametrize(
    "text",
    ["", "-", "nan", "inf", "1_000", "0x10", "1.2.3", "64 32", "1,2,3", "10\u00b2", "1e", "5 GB"],
)
def test_other_text_is_no_number(text):
    assert read_number(text) is None


def test_a_lone_mark_before_three_digits_is_never_guessed():
    with pytest.raises(AmbiguousNumberError):
        read_number("1,000", decimal_marks=".")
    with pytest.raises(AmbiguousNumberError):
        read_number("1.250", decimal_marks=",")
    assert read_number("1,250", decimal_marks=",") == Decimal("1.25")


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(".,"))
def test_any_float_reads_back_with_either_decimal_mark(number, mark):
    assert float(read_number(repr(number).replace(".", mark), mark)) == number


@given(st.integers(10**6, 10**15), st.sampled_from([",", ".", " ", "\u202f", "'"]))
def test_grouped_thousands_read_back(number, mark):
    assert read_number(f"{number:,}".replace(",", mark)) == number


@given(st.text("0123456789.,'eE+-% \u00a0\u00b2\u0663", max_size=10))
def test_no_text_breaks_the_number_reader(text):
    number = read_number(text, ".,")
    assert number is None or number.is_finite()


@given(st.integers(0, 16_383))
def test_column_letters_read_back(column):
    assert column_index(column_letters(column)) == column
