"""Gives the rules plain text, and saves their result as the file was saved."""

from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from typing import NamedTuple

from merge_gate.conflicts.hunks import Pieces, Versions
from merge_gate.model.text import is_binary
from merge_gate.resolving.rules.text import Merged, Unreadable, changed_value


class Encoding(NamedTuple):
    has_bom: bool
    has_crlf: bool
    has_final_newline: bool

    def read(self, content: bytes, *, starts_the_file: bool = True) -> str:
        if starts_the_file:
            content = content.removeprefix(BOM_UTF8)
        text = content.decode(errors="surrogateescape")
        if self.has_crlf:
            text = text.replace("\r\n", "\n")
        if text and not text.endswith("\n"):
            text += "\n"
        return text

    def read_pieces(self, pieces: Pieces) -> Merged:
        merged: list[str | Versions[str]] = []
        for piece in filter(None, pieces):
            if isinstance(piece, Versions):
                merged.append(Versions(*(self.read(side, starts_the_file=not merged) for side in piece)))
            else:
                merged.append(self.read(piece, starts_the_file=not merged))
        return merged

    def write(self, text: str) -> bytes:
        content = self._with_ending(self._encode(text))
        return BOM_UTF8 + content if self.has_bom else content

    def write_pieces(self, merged: Merged) -> Pieces:
        pieces: Pieces = []
        text = BOM_UTF8 if self.has_bom else b""
        for piece in merged:
            if isinstance(piece, Versions):
                pieces += [text, Versions(*map(self._encode, piece))]
                text = b""
            else:
                text += self._encode(piece)
        return [*pieces, self._with_ending(text)]

    def _encode(self, text: str) -> bytes:
        if self.has_crlf:
            text = text.replace("\n", "\r\n")
        return text.encode(errors="surrogateescape")

    def _with_ending(self, content: bytes) -> bytes:
        return content if self.has_final_newline else content.removesuffix(b"\n").removesuffix(b"\r")


def merged_encoding(branch: bytes, ancestor: bytes, remote: bytes) -> Encoding:
    """Raises `Unreadable` where the sides' lines cannot be mixed."""
    versions = (branch, ancestor, remote)
    if any(content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) for content in versions):
        raise Unreadable("It is saved as UTF-16, which git does not merge by lines.")
    if any(map(is_binary, versions)):
        raise Unreadable("Git takes it for a binary file, which has no lines to merge.")
    if any(b"\r" in content and b"\n" not in content for content in versions):
        raise Unreadable("Its line ends are CR alone, so git takes it for one line.")
    crlf = {content.count(b"\r\n") == content.count(b"\n") for content in versions if b"\n" in content}
    if True in crlf and any(b"\n" in content and b"\r\n" not in content for content in versions):
        raise Unreadable("Its versions differ in their line ends (CRLF and LF), so their lines cannot be mixed.")
    if len({_is_utf8(content) for content in (branch, remote) if not content.isascii()}) > 1:
        raise Unreadable("Its sides differ in their encoding (only one is UTF-8), so their lines cannot be mixed.")
    return Encoding(
        has_bom=changed_value(*(content.startswith(BOM_UTF8) for content in versions)),
        has_crlf=crlf == {True},
        has_final_newline=changed_value(*(content.endswith(b"\n") for content in versions)),
    )


def _is_utf8(content: bytes) -> bool:
    return content.decode(errors="ignore").encode() == content
