"""clang-tidy over every compile command, skipping those that have passed with the same content."""

import hashlib
import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

TIDY = "clang-tidy-19"
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lanefuse-lint"


@cache
def direct_includes(root: Path, file: Path) -> list[Path]:
    folders = [file.parent, root / "include", root / "src", root / "tests", root / "bench"]
    names = INCLUDE.findall(file.read_text())
    return [path for name in names for folder in folders if (path := folder / name).is_file()]


def with_includes(root: Path, source: Path) -> list[Path]:
    files = [source]
    for file in files:
        files += [path for path in direct_includes(root, file) if path not in files]
    return files


def tidy(root: Path, build: Path, jobs: int) -> bool:
    settings = subprocess.check_output([TIDY, "--version"]) + (root / ".clang-tidy").read_bytes()
    PASSED.mkdir(parents=True, exist_ok=True)

    def passes(entry: dict[str, str]) -> bool:
        source = Path(entry["file"])
        digest = hashlib.sha256(settings + entry["command"].replace(str(root), "").encode())
        for file in with_includes(root, source):
            digest.update(file.read_bytes())
        mark = PASSED / digest.hexdigest()
        if mark.exists():
            return True
        run = subprocess.run(
            [TIDY, "--quiet", "-p", build, source], capture_output=True, text=True, check=False
        )
        if run.returncode == 0:
            mark.touch()
        else:
            print(run.stdout or run.stderr, flush=True)
        return run.returncode == 0

    entries = json.loads((build / "compile_commands.json").read_text())
    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(passes, entries))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return all(results)
