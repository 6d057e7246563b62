"""Which tests a file holds, and what switches one off. It goes by lines, and so serves most languages."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from merge_gate.syntax.lines import indent_of

# A runner finds a test by its file's name, or else by the mark above it.
_CODE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs|rb|php|swift|java|kt|scala|cs|c|cc|cpp|exs|dart|lua|sh|bats)$")
_TEST_FILE = re.compile(r"(?i)(test|spec|check|\.cy\.|\.bats$)")
_TEST_FOLDER = re.compile(r"(?i)(^|/)(_*tests?_*|specs?|e2e)/")
_MARK = re.compile(r"\s*(#\[(\w+::)*(rs)?test(_case)?\b|@(Parameterized)?Test\b|\[(Fact|Theory|Test|TestMethod)\b)")
_MARKED_NAME = re.compile(r"\s*(?![@#\[/])[^(=]*?(`[^`]+`|\w+)\s*(<.*>)?\(")
_START = re.compile(
    r"""\s*(?:(?:public|async|static|local)\s+)*(?:def|func(?:\s*\([^)]*\))?|function)\s+(?P<name>[Tt]est\w*)
      | \s*class\s+(?P<suite>Test\w*)
      | \s*(?:@test|[xf]?it|x?test|specify|scenario|Deno\.test)(?:\.\w+)*[\s(]+(?P<quote>['"`])(?P<title>.*?)(?P=quote)
      | \s*TEST(?:_[FP]|_CASE)?\((?P<macro>[^)]*)\)
      | (?P<assertion>assert\b.*)""",
    re.VERBOSE,
)
# Comments, and strings that may span lines at any indent.
_NOT_RUN = re.compile(
    r"(?ms)\"\"\".*?\"\"\"|'''.*?'''|\br#\".*?\"#|(?P<quoted>`[^`\n]*`)|(?<![\"'])`[^`]*`"
    r"|^[ \t]*/\*.*?\*/|^=begin\b.*?^=end\b|^[ \t]*(#(?!\[)|//).*?$"
)
_ASSERTS = re.compile(r"(?i)assert|expect|should|raises|require\b|verify|\bt\.(error|fatal|fail|is|ok|true|\w*equal)")
_SWITCHES_OFF = re.compile(
    r"""\b(pytest|mark|unittest|self|this|t|it|test|describe|context|suite)\.
        ([Ss]kip\w*|xfail|importorskip|expectedFailure|todo|only|failing|fails|fixme)\b
    | ^\s*(@(skip\w*|xfail|expectedFailure|Disabled|Ignore)\b|\#\[(ignore|cfg\((any\(\)|false)\))|\[Ignore)
    | ^\s*(x(it|test|describe|context)|f(it|describe)|skip|pending|GTEST_SKIP)\b\s*([('"]|$)
    | \bSkipTest\b | markTestSkipped | \b__test__\s*=\s*False | \bskip:\s*true | \bSkip\s*=\s*" | go:build\s+ignore
    | ^\s*(assert(True|!|\.ok)?|expect)[\s(]+[Tt]rue\b | \bassert.*(\bor|\|\|)\s+[Tt]rue\b
    | ^\s*if[\s(]+([Ff]alse|0)[\s)]*[:{]
    | ^((sys\.|process\.)?exit\b[ (]*0?\)?|raise\s+SystemExit(\(0?\))?);?$""",
    re.VERBOSE,
)


class Test(NamedTuple):
    name: str
    # Stripped, without blank lines and comments. Its first line is among them only if it has no other.
    lines: Sequence[str]

    @property
    def asserts(self) -> bool:
        """Whether it checks anything before it returns."""
        ends_at_once = self.lines and re.fullmatch(r"return\b\W*(None|nil)?\W*", self.lines[0])
        return not ends_at_once and any(map(_ASSERTS.search, self.lines))


def tests_in(path: str, text: str) -> list[Test]:
    if not _CODE.search(path):
        return []
    name = posixpath.basename(path)
    is_named = _TEST_FILE.search(name) or (_TEST_FOLDER.search(path) and not name.endswith((".py", ".go")))
    lines = [line for line in _NOT_RUN.sub(r"\g<quoted>", text).split("\n") if line.strip()]
    tests = [Test(title, _body(lines, place)) for place, title in _starts(lines, is_named=bool(is_named))]
    return [test for test in tests if not (name.endswith(".go") and test.name[0].islower())]


def switches_off(line: str) -> bool:
    """Whether it keeps a test from running, or its failure from counting."""
    return bool(_SWITCHES_OFF.search(line.rstrip()))


def _starts(lines: Sequence[str], *, is_named: bool) -> Iterator[tuple[int, str]]:
    is_marked = False
    for place, line in enumerate(lines):
        if _MARK.match(line):
            is_marked = True
        elif is_marked and (found := _MARKED_NAME.match(line)):
            is_marked = False
            yield place, found[1]
        elif is_named and (found := _START.match(line)):
            yield place, found[found.lastgroup or 0]


def _body(lines: Sequence[str], start: int) -> list[str]:
    body = []
    indent = indent_of(lines[start])
    for place in range(start + 1, len(lines)):
        line = lines[place]
        # The end of a long list of parameters, or a brace on a line of its own, is not indented.
        if indent_of(line) <= indent and not re.fullmatch(r"\s*(\).*[:{]|\{)\s*", line):
            break
        body.append(line.strip())
    return body or [lines[start].strip()]
