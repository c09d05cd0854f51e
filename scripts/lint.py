"""Runs every linter over the checkout. `make lint` provides the tools and the compile commands."""

import argparse
import subprocess
import sys
from pathlib import Path

from tidy import tidy

ROOT = Path(__file__).resolve().parent.parent


def cpp_files() -> list[str]:
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*.cpp", "*.hpp"]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()
    return [name for name in names if (ROOT / name).exists()]


def succeeds(*command: str) -> bool:
    return subprocess.run(command, cwd=ROOT, check=False).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--format", action="store_true", help="reformats instead of checking")
    options = parser.parse_args()
    ruff = (sys.executable, "-m", "ruff")
    if options.format:
        passed = [succeeds("clang-format-19", "-i", *cpp_files()), succeeds(*ruff, "format")]
    else:
        passed = [
            succeeds("clang-format-19", "--dry-run", "--Werror", *cpp_files()),
            succeeds(*ruff, "format", "--check"),
            succeeds(*ruff, "check"),
            succeeds(sys.executable, "-m", "mypy"),
            tidy(ROOT, ROOT / "build-lint", cpp_files(), options.jobs),
        ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
