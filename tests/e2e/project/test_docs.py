"""The manual stays in step with the commands."""
import re

import pytest

from harness import PMCTAP, ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


def test_every_page_is_linked_from_another():
    linked = {name for page in PAGES for name in re.findall(r"([\w-]+\.md)[)#]", page.read_text())}
    assert {page.name for page in PAGES[1:]} <= linked


def test_the_reference_has_every_command_and_setting(tmp_path):
    reference = (ROOT / "docs" / "reference.md").read_text()
    commands = re.findall(r"^  ([a-z-]+)  ", run([PMCTAP, "--help"], tmp_path).stdout, re.MULTILINE)
    options = re.findall(r"^  (?:-\w, |    )(--[\w-]+)", run([PMCTAP, "run", "--help"], tmp_path).stdout, re.MULTILINE)
    assert "run" in commands and "--counters" in options
    assert [name for name in commands if not re.search(rf"`(pmctap )?{name}[ `]", reference)] == []
    assert [option for option in options if not re.search(rf"`{option}[ `]", reference)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_path_of_the_tree_that_a_page_names_exists(page):
    folders = "cli common counters intercept preload record scripts tests writers docs .ci".split()
    text = page.read_text()
    paths = re.findall(rf"(?:`|^    )((?:{'|'.join(map(re.escape, folders))})/[\w./-]*)", text, re.MULTILINE)
    sources = {path.name for folder in folders for path in (ROOT / folder).rglob("*")}
    names = set(re.findall(r"`([a-z_]+\.(?:c|py))`", text))
    assert [path for path in paths if not (ROOT / path).exists()] + sorted(names - sources) == []
