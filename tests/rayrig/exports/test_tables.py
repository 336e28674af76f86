import shutil
import string
import subprocess
import unicodedata

import pytest
from markdown_it import MarkdownIt

import rayrig
from mltasks.results.ranking import Spread
from rayrig.exports.latex_text import escaped, unprintable_in
from rayrig.exports.numbers import Number, column_of
from rayrig_common.errors import InputError
from tests import command_line
from tests.rayrig.exports.sweeps import write_sweep
from tests.released.stored import Stored

AWKWARD = [
    *("[first]", "*star", "a_b & 50% #1", r"\input{/etc/passwd}", "$x^2$ ~ y", "<b>|</b>"),
    *("--fast", "β=0.9 Ω", "Größe naïve", "x² ≤ 3 µs", "`code` **bold**", "学习"),
]


def cells(markdown):
    """As a reader sees them, with bold ones in a tuple."""
    rows = []
    for token in MarkdownIt("gfm-like", {"linkify": False}).parse(markdown.split("\n\n")[0]):
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline":
            kinds = {child.type for child in token.children} - {"text"}
            assert kinds <= {"strong_open", "strong_close"}
            text = "".join(child.content for child in token.children)
            rows[-1].append((text,) if kinds else text)
    return rows


def test_the_table_has_the_ranking_with_what_each_mean_lacks(tmp_path):
    folder = write_sweep(tmp_path, accuracy=lambda loss: 1 / (1 + loss))
    assert cells(rayrig.export(folder, "markdown", metric=["loss", "accuracy", "seconds"])) == [
        ["Rank", "lr", "opt", "loss ↓", "accuracy ↑", "seconds ↓", "Seeds"],
        ["1", "0.01", "adam", ("0.230 ± 0.020",), ("0.813 ± 0.013",), ("2 ± 0",), "3"],
        ["2", "0.0001", "adam", "0.530 ± 0.036", "0.654 ± 0.015", "3 ± 0", "3"],
        ["3", "1", "sgd", "1.00e94 ± 1.73e94", "0.460 ± 0.399", "4 ± 0", "3"],
        ["4", "0.01", "sgd", "0.100", "0.909", "5", "1 of 3 (1 failed, 1 NaN)"],
        ["\N{EN DASH}", "1", "adam", *"\N{EN DASH}" * 3, "0 of 3 (3 failed)"],
    ]


def test_its_numbers_are_those_of_the_results(tmp_path):
    results = rayrig.results(folder := write_sweep(tmp_path)).dropna(subset="ranking")
    for rank, _, _, shown, _ in cells(rayrig.export(folder, "markdown"))[1:-1]:
        own = results[results.ranking == int(rank)].iloc[0]
        numbers = [float(part) for part in "".join(shown).split(" ± ")]
        assert numbers == pytest.approx([own.loss_mean, own.loss_std][: len(numbers)], rel=0.01)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ([[0.91234], [0.8]], [Number("0.9123"), Number("0.8000")]),
        ([[1200.0], [35.0]], [Number("1200"), Number("35")]),
        ([[1500.0, 1900.0]], [Number("1700", "283")]),
        ([[-0.5, -0.7]], [Number("-0.60", "0.14")]),
        ([[40.0, 60.0], [0.002]], [Number("50", "14"), Number("0.0020")]),
        ([[2e-7, 4e-7], [0.0]], [Number("3.00", "1.41", -7), Number("0")]),
        ([[5e-324], [1.7e308]], [Number("4.94", None, -324), Number("1.70", None, 308)]),
    ],
)
def test_digits_follow_the_noise(columns, expected):
    assert column_of([Spread.of(values) for values in columns]) == expected


def test_users_text_stays_text_in_markdown(tmp_path):
    folder = write_sweep(tmp_path, [({"a|b": text}, [n]) for n, text in enumerate(AWKWARD)])
    assert [row[1] for row in cells(rayrig.export(folder, "markdown"))] == ["a|b", *AWKWARD]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs texlive-latex-recommended")
def test_pdflatex_compiles_it_and_prints_users_text(tmp_path, caplog):
    combinations = [({"β_1": text}, [n - 3.5, n - 3.25]) for n, text in enumerate(AWKWARD)]
    tables = [
        rayrig.export(write_sweep(tmp_path / "a_%", combinations, "val_loss (%)"), "latex"),
        rayrig.export(write_sweep(tmp_path / "b"), "latex"),
    ]
    letters = [letter for letter in map(chr, range(0x2300)) if not unprintable_in(letter)]
    everything = " ".join(map(escaped, [string.punctuation, *letters]))
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    source = "\n\n".join([preamble, *tables, everything, r"\end{document}"])
    (tmp_path / "paper.tex").write_text(source, "ascii")

    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert done.returncode == 0, done.stdout.decode()
    assert "Missing character" not in (tmp_path / "paper.log").read_text("latin-1")
    printed = subprocess.check_output(
        ["pdftotext", "-layout", tmp_path / "paper.pdf", "-"], text=True
    )
    printed = unicodedata.normalize("NFKC", printed)
    for text in ("[first]", "*star", "& 50% #1", r"\input{/etc/passwd}", "<b>|</b>", "--fast"):
        assert text in printed
    for text in ("β=0.9 Ω", "[U+5B66]", "0.230 ± 0.020", "1 of 3 (1 failed, 1 NaN)"):
        assert text in printed
    assert r"\textbf{0.230 $\pm$ 0.020}" in tables[1]
    assert "pdflatex has no 学, 习" in caplog.text


def test_the_command_prints_the_table_alone(tmp_path):
    folder = write_sweep(tmp_path)
    text = rayrig.export(folder, "latex", top=2)
    assert "The best 2 of 5 combinations" in text
    assert command_line.rayrig("export", folder, "latex", "--top", 2).stdout == text
    assert command_line.rayrig_json("export", folder, "latex", "--top", 2) == {"text": text}


def test_the_built_in_trainers_table_ends_with_its_baselines(tmp_path):
    run = Stored.unpack("d6d0da9", "builtin", tmp_path).run
    names = [row[1] for row in cells(rayrig.export(run, "markdown"))[3:]]
    assert sorted(names) == ["Markov", "Online Markov", "Repeat last"]


def test_a_flow_gives_the_table_of_its_sweep(tmp_path):
    run = Stored.unpack("d6d0da9", "flow", tmp_path).run
    assert cells(rayrig.export(run, "markdown"))[1][0] == "1"
    with pytest.raises(InputError, match="Name one of its sweeps with --step"):
        rayrig.export(run, "markdown", step="other")


@pytest.mark.parametrize(
    ("to", "options", "message"),
    [
        ("latex", {"metric": "los"}, "no finished trial has such a number. Choose one of: loss"),
        ("latex", {"width": 3}, "--width is for figures, and not for latex"),
        ("figures", {"width": 85}, "Give it in inches"),
        ("markdown", {"top": 0}, "1 or more"),
        ("artifact", {"out": "a.zip"}, "must name a .tar.gz file"),
    ],
)
def test_wrong_options_are_refused(tmp_path, to, options, message):
    with pytest.raises(InputError, match=message):
        rayrig.export(write_sweep(tmp_path), to, **options)
