"""Which tests a file holds, and what switches one off. It goes by lines, and so serves most languages."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from merge_gate.syntax.lines import indent_of, is_code, without_inert_text

# A runner finds a test by its file's name, or else by the mark above it.
_TEST_FILE = re.compile(r"^(test|check|run_?tests?\b)|([._-](tests?|spec|cy)|Tests?|Spec)\.\w+$|\.bats$")
_TEST_FOLDER = re.compile(r"(?i)(^|/)(_*tests?_*|specs?|e2e)/")
_MARK = re.compile(r"\s*(#\[(\w+::)*(rs)?test(_case)?\b|@(Parameterized)?Test\b|\[(Fact|Theory|Test|TestMethod)\b)")
_MARKED_NAME = re.compile(r"\s*(?![@#\[/])[^(=]*?(`[^`]+`|\w+)\s*(<.*>)?\(")
_START = re.compile(
    r"""\s*(?:(?:public|async|static|local)\s+)*(?:def|func(?:\s*\([^)]*\))?|function)\s+(?P<name>[Tt]est\w*)
      | \s*(?P<function>test\w+)\s*\(\)\s*\{
      | \s*class\s+(?P<suite>Test\w*)
      | \s*(?:@test|[xf]?it|x?test|specify|scenario|Deno\.test|t\.Run)(?:\.(?!step|before|after)[a-z]\w*)*[\s(]+
        (?P<quote>['"`])(?P<title>.*?)(?P=quote)
      | \s*(?P<call>(?:it|test)(?:\.(?:each|for|concurrent|serial|only|skip))*\(.*)
      | \s*TEST(?:_[FP]|_CASE)?\((?P<macro>[^)]*)\)
      | (?P<assertion>assert\b.*)""",
    re.VERBOSE,
)
_ASSERTS = re.compile(r"(?i)assert|expect|should|raises|require\b|verify|\bt\.(error|fatal|fail|is|ok|true|\w*equal)")
_SWITCHES_OFF = re.compile(
    r"""(?P<always>skip_?[Ii]f\(\s*[Tt]rue\b)
    | (?P<skip>\b(pytest|mark|unittest|self|this|t|it|test|describe|context|suite)(\.concurrent|\.serial)?\.
        ([Ss]kip\w*|xfail|importorskip|expectedFailure|todo|only|failing|fails|fixme)\b(?!\(\s*[Tt]rue)
      | ^\s*(@(skip\w*|xfail|expectedFailure|Disabled|Ignore)\b|\[Ignore)
      | ^\s*\#\[(ignore|should_panic|cfg\((any\(\)|false)\))
      | ^\s*(x(it|test|describe|context)|f(it|describe)|skip|pending|GTEST_SKIP)\b\s*([('"]|$)
      | \bSkipTest\b | markTestSkipped | \b__test__\s*=\s*False | \bSkip\s*=\s*" | go:build\s+ignore
      | ^\s*(it|test|describe)\(.*\bskip:\s*true)
    | (?P<vacuous>^\s*(assert(True|!|\.ok)?|expect)[\s(]+[Tt]rue\b | \bassert.*(\bor|\|\|)\s+[Tt]rue\b)
    | (?P<caught>^\s*except(\s+(Assertion|Base)?(Error|Exception)\b.*)?: | \bcatch\s*[({] | suppress\(Assertion)
    | (?P<exit>^((sys\.|process\.)?exit\b[ (]*0?\)?|raise\s+SystemExit(\(0?\))?);?$)""",
    re.VERBOSE,
)


class Test(NamedTuple):
    name: str
    # The lines that it stands in, such as its class's.
    scope: tuple[str, ...]
    # Its marks and its first line.
    head: Sequence[str]
    # Stripped, without blank lines and comments. Its first line is among them only if it has no other.
    lines: Sequence[str]

    @property
    def assertions(self) -> list[str]:
        return list(filter(_ASSERTS.search, self.lines))


def tests_in(path: str, text: str) -> list[Test]:
    if not is_code(path):
        return []
    name = posixpath.basename(path)
    is_named = _TEST_FILE.search(name) or (_TEST_FOLDER.search(path) and not name.endswith((".py", ".go")))
    lines = [line for line in without_inert_text(text).split("\n") if line.strip()]
    return [test for test in _tests(lines, is_named=bool(is_named)) if _is_collected(name, test)]


def switches_in(lines: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each line that may keep a test from running, or its failure from counting, after the way in which it does."""
    for line, following in pairwise([*filter(str.strip, lines), ""]):
        if found := _SWITCHES_OFF.search(line.rstrip()):
            yield str(found.lastgroup), line
        elif following and re.match(r"\s*return\b[^(\[{]*$", line) and indent_of(following) == indent_of(line):
            yield "return", line  # what follows it is never reached


def _is_collected(file_name: str, test: Test) -> bool:
    if file_name.endswith(".go"):
        return bool(test.scope) or test.name.startswith("Test")
    return not (file_name.endswith(".py") and any(re.match("(async )?def ", line) for line in test.scope))


def _tests(lines: Sequence[str], *, is_named: bool) -> Iterator[Test]:
    above: list[tuple[int, str]] = []
    marks: list[str] = []
    is_marked = False
    for place, line in enumerate(lines):
        indent = indent_of(line)
        while above and above[-1][0] >= indent:
            above.pop()
        name = None
        if _MARK.match(line):
            is_marked = True
        elif is_marked and (found := _MARKED_NAME.match(line)):
            name = found[1]
        elif is_named and (found := _START.match(line)):
            name = found[found.lastgroup or 0]
        if name is not None:
            is_marked = False
            yield Test(name, tuple(text for _, text in above), [*marks, line], _body(lines, place))
        # A mark may hold a table of cases, on several lines.
        goes_on = marks and (indent > indent_of(marks[0]) or line.lstrip().startswith((")", "]")))
        marks = [*marks, line] if goes_on or line.lstrip().startswith(("@", "#[")) else []
        above.append((indent, line.strip()))


def _body(lines: Sequence[str], start: int) -> list[str]:
    body = []
    indent = indent_of(lines[start])
    for place in range(start + 1, len(lines)):
        line = lines[place]
        # The end of a long list of parameters, or a brace on a line of its own, is not indented.
        if indent_of(line) <= indent and not re.fullmatch(r"\s*([)\]].*[:{]|\{)\s*", line):
            break
        if all(re.match(r"\s*(async )?def test", each) for each in (lines[start], line)):
            break  # a test inside another is never run
        body.append(line.strip())
    return body or [lines[start].strip()]
