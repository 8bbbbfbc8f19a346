"""Workbooks as programs write them."""

import io
import zipfile
from datetime import date
from typing import NamedTuple

import xlsxwriter
import xlwt


def xlsx(rows, more=lambda book, page: None, **options):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy", **options}) as book:
        page = book.add_worksheet("August")
        for line, row in enumerate(rows):
            page.write_row(line, 0, row)
        more(book, page)
    return file.getvalue()


def xlsx_with_the_last_cell(rows):
    """Fills XFD1048576 too. xlsxwriter would take seconds to get there, so the cell is written near by and moved."""
    with zipfile.ZipFile(io.BytesIO(xlsx(rows, lambda _, page: page.write("XFD999", 1)))) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    return zipped(members | {sheet: members[sheet].replace(b'999"', b'1048576"')})


def xls(rows):
    file = io.BytesIO()
    book = xlwt.Workbook()
    page = book.add_sheet("August")
    dated = xlwt.easyxf(num_format_str="DD/MM/YY")
    for line, row in enumerate(rows):
        for at, cell in enumerate(row):
            page.write(line, at, cell, dated if isinstance(cell, date) else xlwt.Style.default_style)
    book.save(file)
    return file.getvalue()


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return file.getvalue()


def ods(rows, hidden=(), styles="", tabs=None):
    def cell(value):
        if value == "":
            return "<table:table-cell/>"
        if isinstance(value, Formatted):
            kind = "percentage" if "%" in value.code else "currency" if "$" in value.code else "float"
            typed = f'office:value-type="{kind}" office:value="{value.value}"'
            return f"<table:table-cell {typed}><text:p>{value.shown}</text:p></table:table-cell>"
        kind, name = {date: ("date", "date-value"), int: ("float", "value")}.get(
            type(value), ("string", "string-value")
        )
        typed = f'office:value-type="{kind}"'
        if "<" not in str(value):
            typed += f' office:{name}="{value}"'
        return f"<table:table-cell {typed}><text:p>{value}</text:p></table:table-cell>"

    spaces = " ".join(
        f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{prefix}:1.0"'
        for prefix in ("office", "table", "text", "style")
    )

    def line(at, row):
        state = "collapse" if at in hidden else "visible"
        return f'<table:table-row table:visibility="{state}">{"".join(map(cell, row or [""]))}</table:table-row>'

    table = "".join(
        f'<table:table table:name="{name}">{"".join(line(at, row) for at, row in enumerate(own))}</table:table>'
        for name, own in (tabs or {"August": rows}).items()
    )
    body = f"{styles}<office:body><office:spreadsheet>{table}</office:spreadsheet></office:body>"
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}>{body}</office:document-content>",
        }
    )


class Formatted(NamedTuple):
    """A number, with its format's code and the text that it is shown as."""

    value: float
    code: str
    shown: str


def workbook(kind, tabs):
    """From each tab's rows, by its name."""
    file = io.BytesIO()
    if kind == "ods":
        return ods(None, tabs=tabs)
    book = xlwt.Workbook() if kind == "xls" else xlsxwriter.Workbook(file)
    for name, rows in tabs.items():
        page = book.add_sheet(name) if kind == "xls" else book.add_worksheet(name)
        for line, at, cell in ((line, at, cell) for line, row in enumerate(rows) for at, cell in enumerate(row)):
            value, code, _ = cell if isinstance(cell, Formatted) else (cell, "General", "")
            code = "dd/mm/yyyy" if isinstance(value, date) else code
            style = xlwt.easyxf(num_format_str=code) if kind == "xls" else book.add_format({"num_format": code})
            page.write(line, at, value, style)
    book.save(file) if kind == "xls" else book.close()
    return file.getvalue()
