"""Runs every example in the manual: a page's blocks in order, in one namespace and an empty folder.

A `text` block must be in the output of the block before it, figure for figure, where `...` skips any text.
A comment above it can name the figures and words that depend on training, which then match any other, and a
phrase that training may leave out. Training is brief, unless the comment says otherwise.

    <!-- trains in full; varies: 10 11; optional: (plausibly 10 to 11) -->

A block with no language, such as a map of folders, is not checked.
"""

import math
import re
from contextlib import redirect_stdout
from importlib.util import find_spec
from io import StringIO
from pathlib import Path

import pytest
from sybil import Document, Region
from sybil.evaluators.python import PythonEvaluator

from tests.docs.pages import MOST_EFFORT, PAGES, fences, page_name, read
from tests.docs.shell import inline_experiments, run_script

# Too large for the test extra. An example that needs one is reported as a skip if it is absent.
OPTIONAL = ["torch"]
FIGURE = r"\d+(?:[.,]\d+)*(?:e[-+]?\d+)?"
TOKEN = rf"({FIGURE}|[A-Za-z]+| \.\.\.)"
IN_FULL = "<!-- trains in full;"
COMMENT = rf"(?:<!--|{IN_FULL}) varies: (.*?)(?:; optional: (.*))? -->\s*\Z"


def shows(output, shown, varying):
    """Whether the output has these words and figures, however its lines are wrapped."""
    wild = {token: "[A-Za-z]+" if token.isalpha() else FIGURE for token in varying} | {" ...": ".*?"}
    parts = re.split(TOKEN, " ".join(shown.split()))
    pattern = "".join(wild.get(part, re.escape(part)) for part in parts)
    return re.search(rf"(?<!\S){pattern}(?!\S)", " ".join(output.split())) is not None


class Reader:
    """A Sybil parser for one page, which remembers what the last block printed."""

    def __init__(self):
        self.output = ""
        self.not_run = []

    def __call__(self, document):
        evaluators = {"python": self.python, "sh": self.shell, "text": self.text}
        for block in fences(document):
            language = block.lexemes["language"]
            if not language:
                continue
            assert language in evaluators, f"There is no way to check a {language!r} block"
            yield Region(block.start, block.end, block.lexemes["source"], evaluators[language])

    def python(self, example):
        for name in OPTIONAL:
            if re.search(rf"^(import|from) {name}\b", example.parsed, re.MULTILINE) and not find_spec(name):
                compile(example.parsed, example.path, "exec")
                self.not_run.append(f"line {example.line} needs {name}")
                self.output = None
                return
        self.record(PythonEvaluator(), example, example)

    def shell(self, example):
        self.record(run_script, example.parsed, example)

    def text(self, example):
        comment = re.search(COMMENT, example.document.text[: example.start])
        varying, optional = (comment[1].split(), comment[2] or "") if comment else ([], "")
        shown = " ".join(example.parsed.split())
        named = set(varying) <= set(re.findall(TOKEN, shown)) and optional in shown
        assert named, "The comment names something that is not in the block"
        forms = [shown, re.sub(f" ?{re.escape(optional)}", "", shown)] if optional else [shown]
        if self.output is None or any(shows(self.output, form, varying) for form in forms):
            return None
        return f"The page shows:\n{example.parsed}\nThe output is:\n{self.output}"

    def record(self, action, argument, example):
        whole = IN_FULL in example.document.text[example.end :].partition("```")[0]
        with redirect_stdout(StringIO()) as output, MOST_EFFORT.set(math.inf if whole else MOST_EFFORT.get()):
            action(argument)
        self.output = output.getvalue()
        print(self.output, end="")


def run_page(page):
    reader = Reader()
    document = Document.parse(str(page), reader)
    for example in document.examples():
        try:
            example.evaluate()
        except Exception as error:
            error.add_note(f"In the example at {page}:{example.line}")
            raise
    for line in inline_experiments(document.text):
        run_script(line)
    if reader.not_run:
        pytest.skip(f"The rest of {page.name} passed, but {', '.join(reader.not_run)}")


def marked(page):
    needs_torch = re.search(r"^(import|from) torch\b", read(page), re.MULTILINE)
    return pytest.param(page, marks=[pytest.mark.torch] if needs_torch else [], id=page_name(page))


@pytest.mark.parametrize("page", [marked(page) for page in PAGES])
def test_the_examples_work(page):
    run_page(page)


def test_only_one_example_trains_in_full():
    assert sum(read(page).count(IN_FULL) for page in PAGES) == 1


def block(language, source):
    return f"```{language}\n{source}\n```\n\n"


def run_text(text):
    page = Path("page.md")
    page.write_text(text, encoding="utf-8")
    run_page(page)


PRINTS = block("python", "size = 12") + block("python", "print('size', size, 'of 64')")
HOSTS = "--coordinator $FIRST:8476 --hosts 2"


def test_only_the_figures_that_are_named_may_vary():
    run_text(PRINTS + "<!-- varies: 9.5 -->\n" + block("text", "size 9.5\nof 64"))
    run_text(PRINTS + "<!-- varies: 9; optional: (or so) -->\n" + block("text", "size 9 (or so) of 64"))
    run_text(PRINTS + "<!-- varies: width -->\n" + block("text", "width ... 64"))


def test_an_absent_optional_package_is_reported(monkeypatch):
    monkeypatch.setitem(globals(), "OPTIONAL", ["absent_package"])
    with pytest.raises(pytest.skip.Exception, match="line 1 needs absent_package"):
        run_text(block("python", "import absent_package") + block("text", "unchecked"))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (block("python", "assert 1 == 2, 'untrue'"), "untrue"),
        (block("bash", "aebound --help"), "no way to check"),
        (PRINTS + block("text", "size 13 of 64"), "The page shows"),
        (PRINTS + block("text", "size 12 of 6"), "The page shows"),
        (PRINTS + block("text", "size ... of 65"), "The page shows"),
        (PRINTS + "<!-- varies: 9 -->\n" + block("text", "width 9 of 64"), "The page shows"),
        (PRINTS + "<!-- varies: 9 -->\n" + block("text", "size 9 of 65"), "The page shows"),
        (PRINTS + "<!-- varies: 9 -->\n" + block("text", "size 12 of 64"), "not in the block"),
        (block("sh", "pip install . && .venv/bin/aebound size --kept 90%"), "exited with 2"),
        (block("sh", f"srun sh -c 'aebound size x.npy {HOSTS} \\\n --rank 0'"), "No such option"),
        (block("sh", "JAX_DEVICE_TOTAL=4 aebound --help"), "no setting"),
        (block("sh", "python -m experiments.gone"), "no module"),
        (block("sh", "python -m experiments.size.seeds --real . [--see 2]"), "refuses"),
        ("Run `python -m experiments.size.seeds digits`.", "refuses"),
        (block("sh", "python -m tests.gone"), "no module"),
        (block("sh", "pip install '.[gone]'"), "no extra"),
        (block("sh", "pytest tests/gone"), "no tests"),
        (block("sh", "make docs"), "no way to check"),
    ],
    ids=lambda value: "page" if "`" in value else value,
)
def test_a_wrong_example_fails(text, complaint):
    with pytest.raises(Exception, match=complaint):
        run_text(text)
