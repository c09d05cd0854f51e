"""clang-tidy over every compile command, skipping those that have passed with the same content."""

import hashlib
import json
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from tidy_units import Source, into_units, join

TIDY = "clang-tidy-19"
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
INCLUDE_FOLDERS = ["include", "src", "tests", "bench", "examples", "tools/opencl_host"]
CLASH = "[clang-diagnostic-error]"
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lanefuse-lint"


@cache
def direct_includes(root: Path, file: Path) -> list[Path]:
    folders = [file.parent, *(root / name for name in INCLUDE_FOLDERS)]
    names = INCLUDE.findall(file.read_text())
    return [path for name in names for folder in folders if (path := folder / name).is_file()]


def with_includes(root: Path, source: Path) -> list[Path]:
    files = [source]
    for file in files:
        files += [path for path in direct_includes(root, file) if path not in files]
    return files


def read_sources(entry: dict[str, str]) -> list[Source]:
    """One, unless the entry is a file that CMake made to include several."""
    flags = shlex.split(entry["command"])[1:]
    file = Path(entry["file"])
    paths = INCLUDE.findall(file.read_text()) if file.parent.name == "Unity" else [file]
    return [Source(Path(path), tuple(flags[: flags.index("-o")])) for path in paths]


class Linter:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.config = root / ".clang-tidy"
        self.settings = subprocess.check_output([TIDY, "--version"]) + self.config.read_bytes()
        self.marks: dict[Source, Path] = {}

    def has_passed(self, source: Source) -> bool:
        """Also notes the mark for its content now, so that an edit during the run is not marked."""
        flags = " ".join(source.flags).replace(str(self.root), "")
        digest = hashlib.sha256(self.settings + flags.encode())
        for file in with_includes(self.root, source.path):
            digest.update(file.read_bytes())
        self.marks[source] = PASSED / digest.hexdigest()
        return self.marks[source].exists()

    def complaints(self, path: Path, flags: Iterable[str]) -> str:
        command = [TIDY, "--quiet", f"--config-file={self.config}", str(path), "--", *flags]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        return "" if run.returncode == 0 else run.stdout or run.stderr or f"{path}: {TIDY} failed"

    def complaints_together(self, sources: list[Source]) -> tuple[str, list[Source]]:
        """Also gives the files that the complaints are about."""
        text, owners = join(sources)
        folders = dict.fromkeys(f"-iquote{source.path.parent}" for source in sources)
        with tempfile.TemporaryDirectory() as scratch:
            unit = Path(scratch) / "unit.cpp"
            unit.write_text(text)
            found = self.complaints(unit, [*sources[0].flags, *folders, "-ferror-limit=0"])
        places = rf"^{re.escape(str(unit))}:(\d+):\d+: (?:error|note: in instantiation)"
        blamed = {owners[int(line) - 1] for line in re.findall(places, found, re.MULTILINE)}
        if not blamed and CLASH in found:
            headers = set(map(Path, re.findall(r"^(\S+):\d+:\d+: error", found, re.MULTILINE)))
            blamed = {s for s in sources if headers & set(with_includes(self.root, s.path))}
        return found, [source for source in sources if source in blamed]

    def count_clean(self, sources: list[Source]) -> int:
        """Only a file that fails alone is reported, so names that clash in a unit do no harm."""
        if len(sources) == 1:
            found, blamed = self.complaints(sources[0].path, sources[0].flags), sources
        else:
            found, blamed = self.complaints_together(sources)
        if not found:
            for source in sources:
                self.marks[source].touch()
            return len(sources)
        if len(sources) == 1 or not (blamed or CLASH in found):
            print(found, flush=True)
            return 0
        if len(blamed) in (0, len(sources)):
            blamed = sources[: len(sources) // 2]
        rest = [source for source in sources if source not in blamed]
        return self.count_clean(blamed) + self.count_clean(rest)


def tidy(root: Path, build: Path, own_files: Iterable[str], jobs: int) -> bool:
    """The build also compiles nanobind, which is not among `own_files`."""
    PASSED.mkdir(parents=True, exist_ok=True)
    linter = Linter(root)
    entries = json.loads((build / "compile_commands.json").read_text())
    own = {root / name for name in own_files}
    sources = [source for entry in entries for source in read_sources(entry) if source.path in own]
    due = [source for source in sources if not linter.has_passed(source)]
    units = sorted(into_units(due), key=len, reverse=True)
    with ThreadPoolExecutor(jobs) as pool:
        failed = len(due) - sum(pool.map(linter.count_clean, units))
    print(f"clang-tidy: {len(sources) - failed} of {len(sources)} files are clean")
    return failed == 0
