"""Which files are prose, by their names. It loads no reader."""

import re
from pathlib import PurePosixPath

MARKDOWN = (".md", ".markdown", ".mdx", ".mdown", ".mkd", ".mdc")
CHANGELOG = r"change[-_ ]?log|changes|history|news|release[-_ ]?notes|releases|what'?s[-_ ]?new"
CHANGELOG_NAME = rf"(?i)(?<![a-z])({CHANGELOG})(?![a-z])"
_PLAIN_NAME = rf"(?i)({CHANGELOG}|readme|authors|contributors|credits|thanks|todo)(\.txt|\.text)?"
# We know these only well enough to read a changelog. A number is the end of a name such as `ChangeLog-2.0`.
_OTHER_MARKUP = r"\.(te?xt|adoc|asciidoc|rdoc|org|textile|pod|(media)?wiki|\d+)"


def is_prose(path: str) -> bool:
    file = PurePosixPath(path)
    if file.suffix.lower() in (*MARKDOWN, ".rst", ".rest") or re.fullmatch(_PLAIN_NAME, file.name):
        return True
    return bool(re.search(CHANGELOG_NAME, file.name) and re.fullmatch(_OTHER_MARKUP, file.suffix.lower()))
