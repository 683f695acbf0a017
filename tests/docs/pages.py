"""The manual's pages, and the parts of their Markdown that the tests read."""

import re
from contextvars import ContextVar
from pathlib import Path

import pytest
from sybil import Document
from sybil.parsers.markdown.lexers import RawFencedCodeBlockLexer

MOST_EFFORT = ContextVar("most_effort", default=0.05)
ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *ROOT.glob("CONTRIBUTING.md"), *sorted(ROOT.glob("docs/**/*.md"))]


def page_name(page):
    return page.relative_to(ROOT).as_posix()


each_page = pytest.mark.parametrize("page", PAGES, ids=page_name)
fences = RawFencedCodeBlockLexer(re.compile(r"(?P<language>.*)\n"))


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def without(text, languages):
    """The text less its code blocks in these languages."""
    for block in reversed(list(fences(Document(text, "")))):
        if block.lexemes["language"] in languages:
            text = text[: block.start] + text[block.end :]
    return text


def spans(text):
    """What stands between single backticks."""
    return re.findall(r"(?<!`)`([^`]+)`(?!`)", text)


def table(text, heading):
    """The cells of each row of the one table whose first column has this heading."""
    found = re.findall(rf"^\| {re.escape(heading)} \|.*\n\|[-:| ]+\n((?:\|.*\n?)+)", text, re.MULTILINE)
    assert len(found) == 1, f"{len(found)} tables start with {heading!r}"
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", row)[1:-1]] for row in found[0].splitlines()]
