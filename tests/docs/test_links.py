"""Every relative link in the Markdown leads to a file, and every anchor to a heading in it."""

import re
from collections import Counter
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.docs.pages import PAGES, ROOT, page_name, read

MARKDOWN = MarkdownIt().enable("table")


def anchors(page):
    """The names that GitHub gives the page's headings."""
    tokens = MARKDOWN.parse(read(page))
    titles = [
        "".join(part.content for part in tokens[i + 1].children)
        for i, token in enumerate(tokens)
        if token.type == "heading_open"
    ]
    counts = Counter(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)
    return {f"{name}-{i}" if i else name for name, count in counts.items() for i in range(count)}


def broken_links(page):
    parts = [part for token in MARKDOWN.parse(read(page)) for part in token.children or ()]
    links = {part.attrs[key] for part in parts for key in ("href", "src") if key in part.attrs}
    broken = set()
    for link in links:
        url = urlsplit(unquote(link))
        if url.scheme:
            continue
        target = page.parent / url.path if url.path else page
        if not target.exists() or (url.fragment and url.fragment not in anchors(target)):
            broken.add(link)
    return broken


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=page_name)
def test_the_links_resolve(page):
    assert not broken_links(page)


def test_a_broken_link_is_found(tmp_path):
    (tmp_path / "other.md").write_text("# What `auto` does, and why\n# A\n# A\n```sh\n# comment\n```\n")
    good = ["other.md", "other.md#what-auto-does-and-why", "other.md#a-1", "#top", "https://example.org/#x"]
    wrong = {"gone.md", "other.md#comment", "other.md#a-2", "#a"}
    links = " ".join(f"[text]({link})" for link in [*good, *wrong])
    page = tmp_path / "page.md"
    page.write_text(f"# Top\n\n{links} ![plot](gone.png) `[code](no-link.md)`\n")
    assert broken_links(page) == wrong | {"gone.png"}
