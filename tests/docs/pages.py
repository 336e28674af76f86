"""The code blocks of the README and docs/, by section: `docs/manual.md#run-the-sweep`.

A block with a `title="NAME"` is a file to save. Any other `sh` or `python` block is to be run, and
a `text` block shows lines that the block before it prints, with `...` for any text.
"""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/**/*.md"))]

_BLOCK = r'^```(?P<language>\w*)(?: title="(?P<file>[^"]+)")?\n(?P<text>(?s:.*?))^```$'
_HEADING = r"^#+ (?P<heading>.+)$"


@dataclass(frozen=True)
class Block:
    language: str
    file: str | None
    text: str

    @property
    def commands(self):
        return self.text.replace("\\\n", "").splitlines() if self.language == "sh" else []


@cache
def sections():
    found = {}
    for page in PAGES:
        for match in re.finditer(f"{_BLOCK}|{_HEADING}", (ROOT / page).read_text(), re.MULTILINE):
            if match["heading"]:
                anchor = re.sub(r"[^\w -]", "", match["heading"].lower()).replace(" ", "-")
                assert f"{page}#{anchor}" not in found, f"{page} has #{anchor} twice"
                blocks = found[f"{page}#{anchor}"] = []
            else:
                blocks.append(Block(*match.group("language", "file", "text")))
    return found


def commands(section):
    """For a test that runs them one by one. It unpacks the list, so that a new one fails it."""
    return [command for block in sections()[section] for command in block.commands]


def prose(page):
    return re.sub(_BLOCK, "", (ROOT / page).read_text(), flags=re.MULTILINE)
