import openpyxl
import pytest


@pytest.fixture
def saved(tmp_path):
    """Saves text or bytes exactly as given, and returns the path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def workbook(tmp_path):
    """Saves rows as xlsx. `formats` maps cells to number formats, and `edit` is given the sheet."""

    def save(rows, formats=None, edit=None):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cell, number_format in (formats or {}).items():
            book.active[cell].number_format = number_format
        if edit:
            edit(book.active)
        book.save(path := tmp_path / "table.xlsx")
        return path

    return save
