import re
import shutil
from zipfile import ZipFile

import pytest
from openpyxl import Workbook, load_workbook
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font, PatternFill
from openpyxl.utils import range_boundaries

from tests.sheets import ids_of, params_of, saved_by_libreoffice, write, write_workbook

ADDED = ["rayrig leaderboard", "rayrig trials", "rayrig environment"]


@pytest.fixture(scope="module")
def styled(tmp_path_factory):
    """A grid with formatting, a formula, a filter, a chart and two sheets, from LibreOffice."""
    folder = tmp_path_factory.mktemp("styled")
    workbook = Workbook()
    sheet = workbook.active
    sheet.title = "Tests"
    for row in [["My tests"], [], ["x", "y"], [1, "=A4*10"], [3, 0.2], [2, "a | b"]]:
        sheet.append(row)
    sheet.merge_cells("A1:H1")
    sheet.auto_filter.ref = "A3:B6"
    sheet["A3"].font = Font(bold=True, color="FFAA0000")
    sheet["A4"].fill = PatternFill("solid", fgColor="FFFFFF00")
    sheet["B5"].number_format = "0%"
    sheet["E5"].fill = PatternFill("solid", fgColor="FFEEEEEE")
    sheet.column_dimensions["B"].width = 30
    chart = BarChart()
    chart.add_data(Reference(sheet, min_col=1, min_row=4, max_row=6))
    sheet.add_chart(chart, "A9")
    workbook.create_sheet("Sums")["A1"] = "=SUM(Tests!A4:A6)"
    workbook.save(folder / "grid.xlsx")
    return saved_by_libreoffice([folder / "grid.xlsx"], "xlsx", folder / "saved")[0]


def by_x(trial):
    return {"score": trial.params["x"] + (trial.params["y"] == "b") / 2}


def beside(sheet, header_row):
    """Each of the rows below the header, by column name."""
    header, *rows = sheet.iter_rows(min_row=header_row, values_only=True)
    return [dict(zip(header, row, strict=True)) for row in rows]


def assert_kept(path):
    workbook = load_workbook(path)
    sheet = workbook["Tests"]
    assert workbook.sheetnames == ["Tests", "Sums", *ADDED]
    assert (sheet["B4"].value, workbook["Sums"]["A1"].value) == ("=A4*10", "=SUM(Tests!A4:A6)")
    assert (sheet["A3"].font.bold, sheet["A3"].font.color.rgb) == (True, "FFAA0000")
    assert (sheet["A4"].fill.fgColor.rgb, sheet["B5"].number_format) == ("FFFFFF00", "0%")
    assert sheet.column_dimensions["B"].width == pytest.approx(30, abs=1)
    assert [str(cells) for cells in sheet.merged_cells] == ["A1:H1"]
    last = next(cell for cell in sheet[3] if cell.value == "written_bytes")
    left, top, right, bottom = range_boundaries(sheet.auto_filter.ref)
    assert (left, top, bottom) == (1, 3, 6)
    assert right >= last.column
    assert any("charts/chart" in part for part in ZipFile(path).namelist())
    assert [(row["ranking"], row["score"]) for row in beside(sheet, 3)] == [
        (4, 1),
        (1, 3),
        (2, 2.5),
    ]
    assert sheet["C5"].fill.fgColor.rgb != sheet["C4"].fill.fgColor.rgb


@pytest.mark.office
def test_a_workbook_keeps_its_formatting_also_through_libreoffice(styled, out, finish, trainer):
    before = styled.read_bytes()
    finish(styled, by_x, trainer=trainer)
    assert styled.read_bytes() == before
    assert_kept(out / "results.xlsx")
    assert_kept(*saved_by_libreoffice([out / "results.xlsx"], "xlsx", out / "opened"))


@pytest.mark.office
def test_an_ods_grid_keeps_its_formatting_where_libreoffice_is_installed(
    styled, tmp_path, out, finish, trainer, monkeypatch
):
    (grid,) = saved_by_libreoffice([styled], "ods", tmp_path / "ods")
    assert finish(grid, by_x, trainer=trainer)[1] == []
    assert_kept(out / "results.xlsx")

    monkeypatch.setattr(shutil, "which", lambda _: None)
    (notice,) = finish(grid, by_x, trainer=trainer)[1]
    assert "not its formatting" in notice
    assert ids_of(out / "results.xlsx", trainer=trainer) == ids_of(styled, trainer=trainer)


@pytest.mark.office
def test_results_of_results_replace_the_old_ones(styled, tmp_path, out, finish, trainer):
    finish(styled, lambda _: {"score": 0, "old": 1, "older": 2}, trainer=trainer)
    again = shutil.copy(out / "results.xlsx", tmp_path / "next.xlsx")
    assert ids_of(again, trainer=trainer) == ids_of(styled, trainer=trainer)
    finish(again, by_x, trainer=trainer)
    assert_kept(out / "results.xlsx")
    assert "old" not in beside(load_workbook(out / "results.xlsx")["Tests"], 3)[0]


@pytest.mark.parametrize(("metrics", "in_place"), [({}, True), ({"more": 1}, False)])
def test_results_keep_their_place_before_an_added_column_if_they_fit(
    tmp_path, out, finish, trainer, metrics, in_place
):
    finish(write_workbook(tmp_path / "grid.xlsx", Tests=[["x", "y"], [1, 2]]), trainer=trainer)
    workbook = load_workbook(out / "results.xlsx")
    sheet = workbook["Tests"]
    added = sheet.cell(1, sheet.max_column + 1, "wd")
    sheet.cell(2, added.column, 5)
    sheet.column_dimensions[added.column_letter].width = 33
    workbook.save(tmp_path / "next.xlsx")

    finish(tmp_path / "next.xlsx", lambda _: {"score": 9, **metrics}, trainer=trainer)
    sheet = load_workbook(out / "results.xlsx")["Tests"]
    assert (sheet["C1"].value == "ranking") == in_place
    assert sheet.column_dimensions[added.column_letter].width == 33
    assert beside(sheet, 1)[0]["score"] == 9
    assert params_of(out / "results.xlsx", trainer=trainer) == [{"x": 1, "y": 2, "wd": 5}]


def test_a_row_of_many_trials_shows_its_best_and_its_failures(tmp_path, out, finish, trainer):
    def outcome(trial):
        x = trial.params["x"]
        return "Boom" if x == 3 else {"top5": 1, "verdict": "loses to markov", "score": x}

    finish(write(tmp_path / "grid.csv", "x,y\n1..3,same\n"), outcome, trainer=trainer)
    workbook = load_workbook(out / "results.xlsx")
    (row,) = beside(workbook["Grid"], 1)
    assert list(row.items())[2:9] == [
        ("ranking", 1),
        ("status", "2 done, 1 failed"),
        ("best of row", "x=2"),
        ("score", 2),
        ("verdict", "loses to markov"),
        ("top5", 1),
        ("error", "Boom"),
    ]
    assert [row["x"] for row in beside(workbook["rayrig trials"], 1)] == [1, 2, 3]
    assert [row["x"] for row in beside(workbook["rayrig leaderboard"], 1)] == [2, 1]
    assert ("n0", "python", "3.11.7") in workbook["rayrig environment"].values


def test_no_text_becomes_a_formula_or_breaks_the_file(tmp_path, out, finish, trainer):
    grid = write(tmp_path / "grid.csv", "x\n=1+1\n")
    finish(grid, lambda _: "=cmd() \x1b[31m<b> & \x00", trainer=trainer)
    cells = [cell for sheet in load_workbook(out / "results.xlsx") for row in sheet for cell in row]
    assert {cell.data_type for cell in cells if str(cell.value).startswith("=")} == {"s"}
    assert "=cmd() \ufffd[31m<b> & \ufffd" in [cell.value for cell in cells]


def test_each_of_two_tables_gets_its_own_header(tmp_path, out, finish, trainer):
    rows = [["x", "y"], [1, 2], [], ["y", "x", "z"], [3, 4, 5]]
    grid = write_workbook(tmp_path / "grid.xlsx", Tests=rows)
    finish(grid, trainer=trainer)
    sheet = load_workbook(out / "results.xlsx")["Tests"]
    assert [cell.value for cell in sheet["D"]] == ["ranking", 2, None, "ranking", 1]
    assert params_of(out / "results.xlsx", trainer=trainer) == params_of(grid, trainer=trainer)


def test_results_stand_clear_of_a_merged_remark(tmp_path, out, finish, trainer):
    rows = [["x", "notes"], [1, "A long remark"]]
    finish(write_workbook(tmp_path / "grid.xlsx", ["B2:D2"], Tests=rows), trainer=trainer)
    assert load_workbook(out / "results.xlsx")["Tests"]["E1"].value == "ranking"


def test_a_legend_stays_a_legend_beside_the_results(tmp_path, out, finish, trainer):
    rows = [["x", "y", None, "Legend"], [1, 2, None, "x = rate"], [None, None, None, "of May"]]
    finish(write_workbook(tmp_path / "grid.xlsx", Tests=rows), trainer=trainer)
    assert params_of(out / "results.xlsx", trainer=trainer) == [{"x": 1, "y": 2}]


def repacked(source, target, change, extra=()):
    with ZipFile(source) as old, ZipFile(target, "w") as new:
        for part in old.namelist():
            new.writestr(part, change(part, old.read(part).decode()))
        for part in extra:
            new.writestr(part, "")
    return target


def test_a_sheet_with_prefixes_and_no_addresses_gets_results(tmp_path, out, finish, trainer):
    def as_some_libraries_write(part, xml):
        if "worksheets/" not in part:
            return xml
        xml = re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x=")
        return re.sub(r' r="\w+"', "", xml)

    source = write_workbook(tmp_path / "source.xlsx", Tests=[["x", "y"], [1, 2]])
    finish(repacked(source, tmp_path / "grid.xlsx", as_some_libraries_write), trainer=trainer)
    (row,) = beside(load_workbook(out / "results.xlsx")["Tests"], 1)
    assert (row["x"], row["y"], row["score"]) == (1, 2, 2)


def test_macros_are_left_out_since_an_xlsx_file_may_have_none(tmp_path, out, finish, trainer):
    def with_macros(_, xml):
        link = '<Relationship Id="m" Type="vba" Target="vbaProject.bin"/></Relationships>'
        xml = xml.replace("</Relationships>", link) if "styles.xml" in xml else xml
        plain = "openxmlformats-officedocument.spreadsheetml.sheet.main"
        return xml.replace(plain, "ms-excel.sheet.macroEnabled.main")

    source = write_workbook(tmp_path / "source.xlsx", Tests=[["x"], [1]])
    finish(
        repacked(source, tmp_path / "g.xlsm", with_macros, ["xl/vbaProject.bin"]), trainer=trainer
    )
    package = ZipFile(out / "results.xlsx")
    everything = "".join(part + package.read(part).decode() for part in package.namelist())
    assert re.findall("vbaProject|macroEnabled", everything) == []
