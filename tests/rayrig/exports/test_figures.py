import re
from xml.etree import ElementTree

import pytest

import rayrig
from mltasks.engine.journal import read_record
from rayrig.exports.figures.writing import drawings_of
from tests.rayrig.exports.sweeps import write_sweep


@pytest.fixture(scope="module")
def figures(tmp_path_factory):
    folder = write_sweep(tmp_path_factory.mktemp("run"))
    return {
        each.name: each.figure for each in drawings_of(folder, read_record(folder), [], None, 3.3)
    }


def legend(figure):
    return [text.get_text() for text in figure.legends[0].texts]


def test_each_has_axis_titles_and_a_legend(figures):
    assert figures.keys() == {
        *("ranking", "curves-loss", "importance", "effect-lr", "effect-opt"),
        *("heat-map-opt-lr", "trade-off-seconds"),
    }
    for name, figure in figures.items():
        assert all([figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel(), legend(figure)]), name


def test_the_ranking_has_means_and_deviations_and_marks_the_rest(figures):
    (axes,) = figures["ranking"].axes
    means, _, (bars,) = axes.containers[0]
    assert means.get_xydata().ravel().tolist() == pytest.approx([0.23, 0, 0.53, 1, 0.1, 3])
    assert bars.get_segments()[0][:, 0].tolist() == pytest.approx([0.21, 0.25])
    marked = {line.get_marker(): list(line.get_ydata()) for line in axes.lines}
    assert (marked[">"], marked["x"]) == ([2], [3, 4])
    assert axes.get_xlim()[1] < 1
    assert axes.texts[4].get_text() == "lr 1, adam (3 failed)"


def test_curves_are_means_and_a_diverged_one_flattens_none(figures):
    (axes,) = figures["curves-loss"].axes
    assert list(axes.lines[0].get_ydata()) == pytest.approx([1.23, 0.23])
    assert axes.get_ylim()[1] < 2


def test_a_parameter_that_spans_decades_has_a_log_axis(figures):
    assert figures["effect-lr"].axes[0].get_xscale() == "log"


def test_files_have_a_columns_width_real_fonts_and_users_text(tmp_path, caplog):
    texts = ["_$a$", r"$\frac$ <&>", "学"]
    folder = write_sweep(
        tmp_path, [({"../λ": text}, [n, n + 1]) for n, text in enumerate(texts)], "$x_$"
    )
    files = rayrig.export(folder, "figures", metric="$x_$:min")

    names = ("ranking", "curves-x", "effect", "trade-off-seconds")
    assert files == [folder / f"figures/{name}.{kind}" for name in names for kind in ("pdf", "svg")]
    for pdf in (file.read_bytes() for file in files[::2]):
        assert re.search(rb"/MediaBox \[ 0 0 237.6 ", pdf)
        assert (b"/FontFile2" in pdf, b"/Type3" in pdf) == (True, False)
    written = " ".join(ElementTree.parse(files[3]).getroot().itertext())
    assert all(text in written for text in (*texts, "$x_$"))
    assert [each.getMessage()[:28] for each in caplog.records] == ["The figures' font has no 学. "]


def test_long_labels_beside_a_heat_map_do_not_push_those_below_it_together(tmp_path):
    rates, heads = (1e-4, 1e-3, 0.01, 0.1, 1), ("attention_pool", "average_pool")
    rows = [({"lr": lr, "head": head}, [lr]) for lr in rates for head in heads]
    record = read_record(write_sweep(tmp_path, rows))
    drawings = {each.name: each.figure for each in drawings_of(tmp_path, record, [], None, 3.3)}
    (figure := drawings["heat-map-lr-head"]).draw_without_rendering()

    labels = figure.axes[0].get_xticklabels()
    boxes = [each.get_window_extent() for each in labels if not each.get_rotation()]
    boxes += (each.get_window_extent() for each in figure.axes[0].texts)
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * len(boxes)
    assert len(labels) == len(rates)
