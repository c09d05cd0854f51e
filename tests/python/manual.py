"""The pages of the manual, and their fenced blocks."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


@dataclass
class Block:
    page: str
    # The number of its first line within the fences.
    line: int
    language: str
    text: str
    # The `output` or `error` block that follows it directly.
    shown: "Block | None" = None

    def __str__(self) -> str:
        return f"{self.page}:{self.line}"


def blocks_of(page: Path) -> list[Block]:
    text = page.read_text()
    blocks: list[Block] = []
    last_end = 0
    for fence in FENCE.finditer(text):
        line = text.count("\n", 0, fence.start(2)) + 1
        block = Block(str(page.relative_to(ROOT)), line, fence[1], fence[2])
        follows = blocks and not blocks[-1].shown and text[last_end : fence.start()].isspace()
        if block.language in ("output", "error") and follows:
            blocks[-1].shown = block
        else:
            blocks.append(block)
        last_end = fence.end()
    return blocks


BLOCKS = [block for page in PAGES for block in blocks_of(page)]


def written_in(*languages: str) -> list[Block]:
    return [block for block in BLOCKS if block.language in languages]
