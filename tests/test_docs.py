"""The Python examples in the README and the docs run, in order, and their links lead somewhere."""

import doctest
import re
import textwrap
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(<!-- not run -->\n)? *```(?:python|pycon)\n(.*?)^ *```", re.S | re.M)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        if block[1]:
            continue
        source, line = textwrap.dedent(block[2]), text.count("\n", 0, block.start(2))
        if source.startswith(">>>"):
            example = doctest.DocTestParser().get_doctest(source, names, page.name, str(page), line)
            assert doctest.DocTestRunner(verbose=False).run(example, clear_globs=False).failed == 0
            names = example.globs
        else:
            exec(compile("\n" * line + source, page, "exec"), names)
    pyplot.close("all")


def without_code(page, code=r"```.*?```"):
    return re.sub(code, "", page.read_text(encoding="utf-8"), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", without_code(page), flags=re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@each_page
def test_links_lead_to_files_and_headings(page):
    prose = without_code(page, r"```.*?```|`[^`\n]*`")
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
