"""Joins source files into units for clang-tidy, most of whose time goes to headers that they share.

Files are joined as text and not included, since some checks look only at the main file.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

# Enough to share the headers' cost, and few enough to keep every core busy.
MOST_FILES = 60
# A macro makes readability-duplicate-include forget the includes that it has seen.
BETWEEN_FILES = "#define LANEFUSE_NEXT_FILE\n#undef LANEFUSE_NEXT_FILE\n"

# clang-format starts only the declarations of a namespace in the first column.
DECLARATION = re.compile(
    r"^(?:(?:class|struct|enum class|enum|namespace(?= \w+ =)) (\w+)"
    r"|\w[^(=\n]*?[ &*](\w+)(?:\(| =| \{|\{|;))",
    re.MULTILINE,
)
NAMESPACE = re.compile(r"^namespace ([\w:]+) \{", re.MULTILINE)
USING = re.compile(r"^\s*using (?!(?P<base>\w+)::(?P=base);)[\w:]+::(?P<name>\w+);", re.MULTILINE)
COMMENT_OR_STRING = re.compile(r'//.*|"(?:\\.|[^"\\\n])*"')


@dataclass(frozen=True)
class Source:
    path: Path
    flags: tuple[str, ...]


def namespace_of(text: str) -> str:
    return match[1] if (match := NAMESPACE.search(text)) else ""


def declarations(text: str) -> dict[str, str]:
    """What a file declares, roughly, with any line that another file may repeat."""
    namespace = namespace_of(text)
    found = {}
    for match in DECLARATION.finditer(text):
        line = text[match.start() :].partition("\n")[0]
        if line.startswith("using namespace") or (line.startswith("namespace") and "=" not in line):
            continue
        name = match[1] or match[2]
        found[name if name == "main" else f"{namespace}::{name}"] = (
            line if line.startswith(("using", "namespace")) else ""
        )
    return found


def must_be_alone(text: str) -> bool:
    """Whether a neighbour's use of a name could hide that this file's `using` is idle."""
    code = COMMENT_OR_STRING.sub("", USING.sub("", text))
    names = [match["name"] for match in USING.finditer(text)]
    return any(not re.search(rf"(?<![\w:.]){name}\b", code) for name in names)


@dataclass
class Unit:
    sources: list[Source]
    declared: dict[str, str] = field(default_factory=dict)

    def has_room_for(self, source: Source, declared: dict[str, str]) -> bool:
        shared = declared.keys() & self.declared.keys()
        return (
            source.flags == self.sources[0].flags
            and len(self.sources) < MOST_FILES
            and all(declared[name] and declared[name] == self.declared[name] for name in shared)
        )


def into_units(sources: list[Source]) -> list[list[Source]]:
    """Keeps apart the files that plainly declare the same name. Others may still clash."""
    alone = []
    units: list[Unit] = []
    texts = {source: source.path.read_text() for source in sources}
    # Inner namespaces go first, so that they do not see what files put in the outer ones.
    for source in sorted(sources, key=lambda source: -namespace_of(texts[source]).count("::")):
        text = texts[source]
        if must_be_alone(text):
            alone.append([source])
            continue
        declared = declarations(text)
        unit = next((unit for unit in units if unit.has_room_for(source, declared)), None)
        if unit is None:
            units.append(unit := Unit([]))
        unit.sources.append(source)
        unit.declared |= declared
    return [unit.sources for unit in units] + alone


def join(sources: list[Source]) -> tuple[str, list[Source]]:
    """The text of a unit, and the file that each of its lines is from."""
    parts = [source.path.read_text().rstrip("\n") + "\n" + BETWEEN_FILES for source in sources]
    owners = [s for s, part in zip(sources, parts, strict=True) for _ in range(part.count("\n"))]
    return "".join(parts), owners
