"""What a workbook's own parts say, and calamine does not."""

import io
import posixpath
import re
import zipfile
from xml.etree import ElementTree

_XLS_1904 = b"\x22\x00\x02\x00\x01\x00\x0e\x00\x02\x00"  # the record DATEMODE, set, and the start of the next
_XLSB_SETTINGS = re.compile(rb"\x99\x01[\x0c-\x7f](.)", re.DOTALL)  # the record BrtWbProp, and its first flags
_XML_1904 = re.compile(rb"""date1904=["'](1|true)|null-date [^>]*date-value=["']1904""")


def counts_from_1904(content: bytes) -> bool:
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return _XLS_1904 in content
    archive = zipfile.ZipFile(io.BytesIO(content))
    for name in {"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & set(archive.namelist()):
        with archive.open(name) as part:
            top = part.read(2**20)
        if name.endswith(".xml"):
            return bool(_XML_1904.search(top))
        if settings := _XLSB_SETTINGS.search(top):
            return bool(settings[1][0] & 1)
    return False


def sheet_parts(content: bytes) -> dict[str, str]:
    """Return the part of an .xlsx file that holds each sheet."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): posixpath.join("xl", link.get("Target", "")).lstrip("/") for link in links}
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
    return {
        sheet.attrib["name"]: targets[value]
        for sheet in sheets
        for key, value in sheet.attrib.items()
        if key.endswith("}id")
    }
