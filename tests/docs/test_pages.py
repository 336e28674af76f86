"""What can be told about the docs without running their commands."""

import os
import re

import pytest
import typer

from rayrig.cli import build_app
from tests.docs.pages import PAGES, ROOT, prose, sections

# Those of Ansible and of the benchmarks.
FOREIGN_OPTIONS = {
    "--hours",
    "--seconds",
    "--check",
    "--diff",
    "--limit",
    "--skip-tags",
    "--traces",
}


def test_every_section_with_commands_is_run_by_a_test():
    code = "".join(path.read_text() for path in ROOT.glob("tests/**/*.py"))
    tested = set(re.findall(r'\b(?:follow|commands)\("([^"]+\.md#[^"]+)"\)', code))
    assert tested == {name for name, blocks in sections().items() if blocks}


def test_every_block_is_a_file_a_command_or_its_output():
    unnamed = {each.language for blocks in sections().values() for each in blocks if not each.file}
    assert unnamed == {"sh", "python", "text"}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = os.path.relpath((ROOT / page).parent / path, ROOT) if path else page
        assert (ROOT / target).exists(), link
        assert not anchor or f"{target}#{anchor}" in sections(), link


def test_the_readme_leads_to_every_page():
    assert set(re.findall(r"\((docs/[\w/]+\.md)", prose("README.md"))) == set(PAGES[1:])


def options_of(command):
    own = {name for parameter in command.params for name in parameter.opts}
    return own.union({"--help"}, *map(options_of, getattr(command, "commands", {}).values()))


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_options_in_the_text_exist(page):
    rayrig = typer.main.get_command(build_app())
    for span in re.findall(r"`([^`]+)`", prose(page)):
        command, words = rayrig, span.split()
        if words[0] == "rayrig" and words[1:]:
            assert words[1] in rayrig.commands, span
            command = rayrig.commands[words[1]]
        if words[0] == "rayrig" or span.startswith("--"):
            options = {word for word in words if word.startswith("--")}
            assert options <= options_of(command) | FOREIGN_OPTIONS, span


def test_the_manual_is_read_in_ten_minutes():
    assert len((ROOT / "docs/manual.md").read_text().split()) <= 2000
