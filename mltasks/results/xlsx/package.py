"""An xlsx package: its parts, and the three lists that must agree on its sheets."""

import io
import posixpath
import re
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import IO
from xml.dom.minidom import Element, Text
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from mltasks.results.xlsx.dom import append, children, parse, serialised
from mltasks.results.xlsx.sheets import MAIN
from mltasks.results.xlsx.styles import add_styles
from mltasks.sheets.tables.sheet import CellRange, column_letters
from mltasks.sheets.tables.xlsx import RELATIONSHIPS, WORKBOOK, part_name, sheet_parts

_TYPES = "[Content_Types].xml"
_STYLES = "xl/styles.xml"
_LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_CONTENT = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_FILTER_NAME = "_xlnm._FilterDatabase"
# An xlsx file may hold no macros, and Excel rebuilds its chain of formulas when that is missing.
_LEFT_OUT = re.compile(r"vbaProject|calcChain")

# The least that a workbook has. Importing openpyxl for it would take longer than writing results.
_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_EMPTY = {
    _TYPES: f"""<Types xmlns="{_PACKAGE}/content-types">
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
<Default Extension="xml" ContentType="application/xml"/>
<Override PartName="/{WORKBOOK}" ContentType="{_CONTENT}.sheet.main+xml"/>
<Override PartName="/{_STYLES}" ContentType="{_CONTENT}.styles+xml"/>
<Override PartName="/xl/worksheets/sheet1.xml" ContentType="{_CONTENT}.worksheet+xml"/></Types>""",
    "_rels/.rels": f"""<Relationships xmlns="{_PACKAGE}/relationships">
<Relationship Id="rId1" Type="{_LINKS}/officeDocument" Target="{WORKBOOK}"/></Relationships>""",
    RELATIONSHIPS: f"""<Relationships xmlns="{_PACKAGE}/relationships">
<Relationship Id="rId1" Type="{_LINKS}/worksheet" Target="worksheets/sheet1.xml"/>
<Relationship Id="rId2" Type="{_LINKS}/styles" Target="styles.xml"/></Relationships>""",
    WORKBOOK: f"""<workbook xmlns="{MAIN}"><bookViews><workbookView/></bookViews>
<sheets><sheet xmlns:r="{_LINKS}" name="Sheet" sheetId="1" r:id="rId1"/></sheets></workbook>""",
    _STYLES: f"""<styleSheet xmlns="{MAIN}">
<fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>
<fills><fill><patternFill/></fill><fill><patternFill patternType="gray125"/></fill></fills>
<borders><border><left/><right/><top/><bottom/><diagonal/></border></borders>
<cellStyleXfs><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>
<cellXfs><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/></cellXfs>
<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>""",
    "xl/worksheets/sheet1.xml": f'<worksheet xmlns="{MAIN}"><sheetData/></worksheet>',
}


class Package:
    def __init__(self, content: bytes) -> None:
        self._original = ZipFile(io.BytesIO(content))
        self._sheets = sheet_parts(self._original)
        self._written: dict[str, Iterable[str]] = {}
        self._spare: str | None = None  # A new workbook comes with a sheet, for the first to take.
        self._lists = {
            part: parse(self._original.read(part))
            for part in (_TYPES, WORKBOOK, RELATIONSHIPS, _STYLES)
        }
        if self._lists[WORKBOOK].namespaceURI != MAIN:
            raise ValueError("This is the strict variant of the format.")
        self.styles = add_styles(self._lists[_STYLES])
        self._drop_macros()

    @classmethod
    def open(cls, path: Path) -> "Package | None":
        """None if the file is of another format, or lacks a part that every spreadsheet writes."""
        try:
            return cls(path.read_bytes())
        except (BadZipFile, KeyError, IndexError, ValueError):
            return None

    @classmethod
    def empty(cls) -> "Package":
        with ZipFile(content := io.BytesIO(), "w") as parts:
            for part, xml in _EMPTY.items():
                parts.writestr(part, xml)
        package = cls(content.getvalue())
        package._spare = package._sheets.popitem()[1]
        return package

    @property
    def sheet_names(self) -> list[str]:
        return list(self._sheets)

    def sheet(self, name: str) -> str:
        part = self._sheets[name]
        if part in self._written:
            xml = "".join(self._written[part])
            self._written[part] = [xml]
            return xml
        return self._original.read(part).decode("utf-8-sig")

    def put_sheet(self, name: str, xml: Iterable[str]) -> None:
        """Add a sheet, or replace the one of that name. The XML is taken only on saving."""
        if name not in self._sheets:
            self._sheets[name] = self._register(name)
        self._written[self._sheets[name]] = xml

    def name_filter(self, sheet: str, span: CellRange) -> None:
        """The workbook repeats a filter's range under a hidden name, which LibreOffice goes by."""
        (sheets,) = children(self._lists[WORKBOOK], "sheets")
        index = [entry.getAttribute("name") for entry in children(sheets, "sheet")].index(sheet)
        cells = ":".join(f"${column_letters(column)}${row + 1}" for row, column in span)
        for names in children(self._lists[WORKBOOK], "definedNames"):
            for entry in children(names, "definedName"):
                key = (entry.getAttribute("name"), entry.getAttribute("localSheetId"))
                if key == (_FILTER_NAME, str(index)) and isinstance(entry.firstChild, Text):
                    entry.firstChild.data = "'" + sheet.replace("'", "''") + f"'!{cells}"

    def save(self, file: IO[bytes]) -> None:
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as package:
            for part in dict.fromkeys(self._original.namelist()):
                if part in self._lists:
                    package.writestr(part, serialised(self._lists[part]))
                elif part not in self._written and not _LEFT_OUT.search(part):
                    package.writestr(part, self._original.read(part))
            for part, xml in self._written.items():
                with io.TextIOWrapper(package.open(part, "w"), "utf-8", newline="") as text:
                    text.writelines(xml)

    def _register(self, name: str) -> str:
        (sheets,) = children(self._lists[WORKBOOK], "sheets")
        listed = children(sheets, "sheet")
        if self._spare:
            listed[0].setAttribute("name", name)
            part, self._spare = self._spare, None
            return part
        taken = self._original.namelist()
        after = max(int(sheet.getAttribute("sheetId")) for sheet in listed)
        number = next(n for n in count(after + 1) if f"xl/worksheets/sheet{n}.xml" not in taken)
        part, link = f"xl/worksheets/sheet{number}.xml", f"rayrig{number}"
        append(sheets, "sheet", name=name, sheetId=number, **{"xmlns:r": _LINKS, "r:id": link})
        links, types = self._lists[RELATIONSHIPS], self._lists[_TYPES]
        target = posixpath.relpath(part, "xl")
        append(links, "Relationship", Id=link, Type=f"{_LINKS}/worksheet", Target=target)
        append(types, "Override", PartName=f"/{part}", ContentType=f"{_CONTENT}.worksheet+xml")
        return part

    def _drop_macros(self) -> None:
        _remove(self._lists[RELATIONSHIPS], "Relationship", "Target")
        _remove(self._lists[_TYPES], "Override", "PartName")
        for entry in children(self._lists[_TYPES], "Override"):
            if part_name(entry.getAttribute("PartName")) == WORKBOOK:
                entry.setAttribute("ContentType", f"{_CONTENT}.sheet.main+xml")


def _remove(parent: Element, tag: str, attribute: str) -> None:
    for entry in children(parent, tag):
        if _LEFT_OUT.search(entry.getAttribute(attribute)):
            parent.removeChild(entry)
