import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from rayrig_common.errors import InputError
from rayrig_common.text import LARGEST, decode, read_text

PLAIN = ["name", "lr", "x", "adam", "0.01", "0,5", "1e-3", "node0", "10.0.0.1", "[head]", "-", "#"]
WESTERN = ["é", "señal", "Größe", "Liège", "€", "µ", "°", "½", "“x”", "…", "ÅÄÖ", "œuvre", "\xa0"]
OTHER = ["学习率", "Ελλάδα", "Москва", "😀", "→", "Łódź"]


@st.composite
def tables(draw, accented):
    """A header and a few short rows, which is where guessing by statistics fails."""
    cell = st.sampled_from(2 * PLAIN + accented)
    rows = draw(st.lists(st.lists(cell, min_size=1, max_size=4), min_size=1, max_size=4))
    separator, end = draw(st.sampled_from(",;\t |")), draw(st.sampled_from(["\n", "\r\n"]))
    return end.join(map(separator.join, [["name", "lr"], *rows])) + draw(st.sampled_from([end, ""]))


@pytest.mark.parametrize(
    ("codec", "name"),
    [
        ("utf-8", "UTF-8"),
        ("utf-8-sig", "UTF-8"),
        ("utf-16", "UTF-16"),
        ("utf-16-le", "UTF-16"),
        ("utf-16-be", "UTF-16"),
        ("utf-32", "UTF-32"),
        ("cp1252", "Windows-1252"),
    ],
)
@settings(derandomize=True, max_examples=150, deadline=None)
@given(data=st.data())
def test_short_tables_come_back_as_they_were_typed(codec, name, data):
    text = data.draw(tables(WESTERN if codec == "cp1252" else WESTERN + OTHER))
    if codec.endswith(("-le", "-be")):  # With no byte order mark, half of it has to be ASCII.
        assume(2 * sum(map(str.isascii, text)) > len(text))
    raw = text.encode(codec)
    assert decode(raw) == (text, "UTF-8" if raw == text.encode() else name)


@pytest.mark.parametrize("codec", ["utf-8", "cp1252"])
def test_one_accent_far_into_a_long_file_is_read(codec):
    text = "user,cell\n" + "17,5479\n" * 20_000 + "17,Liège\n" + "17,5479\n" * 7_000
    assert decode(text.encode(codec)).text == text


@pytest.mark.parametrize("codec", ["utf-8", "utf-16"])
def test_text_with_hardly_any_ascii_is_read(codec):
    assert decode("学习率\n模型".encode(codec)).text == "学习率\n模型"


def test_any_bytes_give_text():
    assert decode(b"") == ("", "UTF-8")
    assert decode(b"name\nM\x81ller\n") == ("name\nM\x81ller\n", "Latin-1")


def test_typed_text_gets_plain_spaces_and_line_ends(tmp_path):
    (tmp_path / "hosts").write_bytes("a\xa0b\u200b\r\nc\rd\r\r\n".encode("utf-16"))
    assert read_text(tmp_path / "hosts", "a node list") == "a b\nc\nd\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PK\x03\x04", "is an archive or a workbook"),
        (b"\x7fELF\x02\x01\x01" + bytes(9), "is not a flow: it is binary"),
        (b"```yaml\r\nsteps:\r\n```\r\n", "is in a Markdown fence"),
        (None, "is not a flow: it is binary, or far too large"),
    ],
)
def test_what_is_not_typed_text_is_refused(tmp_path, content, message):
    (tmp_path / "flow").write_bytes(content or b"x" * (LARGEST + 1))
    with pytest.raises(InputError, match=message):
        read_text(tmp_path / "flow", "a flow")


def test_a_missing_file_names_a_similar_one(tmp_path):
    (tmp_path / "Flow.yaml").touch()
    with pytest.raises(InputError, match=r'flow\.yml: no such file\. Did you mean "Flow\.yaml"'):
        read_text(tmp_path / "flow.yml", "a flow")
    with pytest.raises(InputError, match=r"no such file\. Check the path"):
        read_text(tmp_path / "hosts", "a node list")
