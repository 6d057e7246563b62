"""How a file was saved, which rules neither see nor change: its BOM, its line ends and its last line break."""

from codecs import BOM_UTF8
from dataclasses import dataclass


@dataclass(frozen=True)
class Encoding:
    has_bom: bool
    has_crlf: bool
    has_final_newline: bool

    def read(self, content: bytes) -> str:
        text = content.decode(errors="surrogateescape")
        if self.has_crlf:
            text = text.replace("\r\n", "\n")
        if text and not text.endswith("\n"):
            text += "\n"
        return text

    def write(self, text: str) -> bytes:
        content = self.with_ending(self.encode(text))
        return BOM_UTF8 + content if self.has_bom else content

    def encode(self, text: str) -> bytes:
        if self.has_crlf:
            text = text.replace("\n", "\r\n")
        return text.encode(errors="surrogateescape")

    def with_ending(self, content: bytes) -> bytes:
        return content if self.has_final_newline else content.removesuffix(b"\n").removesuffix(b"\r")


def merged_encoding(branch: bytes, ancestor: bytes, remote: bytes) -> Encoding | None:
    """None where one side changed the whole file's line ends or encoding, so that the sides' lines cannot be mixed."""
    versions = (branch, ancestor, remote)
    crlf = {content.count(b"\r\n") == content.count(b"\n") for content in versions if b"\n" in content}
    if True in crlf and any(b"\n" in content and b"\r\n" not in content for content in versions):
        return None
    if len({_is_utf8(content) for content in (branch, remote) if not content.isascii()}) > 1:
        return None
    return Encoding(
        has_bom=_changed_value(*(content.startswith(BOM_UTF8) for content in versions)),
        has_crlf=crlf == {True},
        has_final_newline=_changed_value(*(content.endswith(b"\n") for content in versions)),
    )


def _changed_value(branch: bool, ancestor: bool, remote: bool) -> bool:
    return remote if branch == ancestor else branch


def _is_utf8(content: bytes) -> bool:
    return content.decode(errors="ignore").encode() == content
