"""The Python examples in the README and the docs run, in order, and their links lead somewhere."""

import doctest
import re
import textwrap
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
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


@each_page
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!\w+:|#)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
