"""Builds a wheel, installs it in a bare environment, and uses it with its build folder gone.

The wheel is built beside an existing build and with its settings, so that ccache has every object.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import venv
import zipfile
from importlib.util import find_spec
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
SKIPPED = 77


def build_wheel(folder: Path, scratch: Path, definitions: dict[str, str]) -> Path:
    settings = {f"cmake.define.{name}": value for name, value in definitions.items()}
    settings["build-dir"] = str(folder)
    call = f"import scikit_build_core.build as b; b.build_wheel({str(scratch)!r}, {settings!r})"
    # A run that was cut off may have left other settings there.
    shutil.rmtree(folder, ignore_errors=True)
    try:
        subprocess.run([sys.executable, "-c", call], cwd=ROOT, check=True)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    (wheel,) = scratch.glob("*.whl")
    return wheel


def check_contents(wheel: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if ".dist-info/" not in name]
    assert all(name.startswith("lanefuse/") for name in names), names
    assert {"lanefuse/py.typed", "lanefuse/_core/__init__.pyi"} <= set(names), names
    assert sum("liblanefuse" in name for name in names) == 1, names


def check_use(wheel: Path, scratch: Path, definitions: dict[str, str]) -> None:
    venv.create(scratch / "venv", with_pip=True, symlinks=True)
    environment = {"PATH": str(scratch / "venv/bin"), "LANEFUSE_CACHE_DIR": "off"}

    def run(*command: str | Path) -> None:
        subprocess.run(command, cwd=scratch, env=environment, check=True)

    run("pip", "install", "--quiet", "--no-index", "--disable-pip-version-check", wheel)
    device = "cpu" if definitions["LANEFUSE_CPU"] == "1" else "check"
    jobs = ["opencl-c"] if definitions["LANEFUSE_CLANG"] == "1" else []
    run("python", HERE / "user.py", device, *jobs)
    run("lanefuse", "devices")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("definitions", nargs="+", metavar="NAME=VALUE")
    options = parser.parse_args()
    if not find_spec("scikit_build_core"):
        print("tally: 1 skipped, the wheel's test needs scikit-build-core")
        return SKIPPED
    if not shutil.which("ccache") or "CCACHE_DISABLE" in os.environ:
        print("tally: 1 skipped, without ccache the wheel's test would compile everything again")
        return SKIPPED
    definitions = dict(definition.split("=", 1) for definition in options.definitions)
    with tempfile.TemporaryDirectory() as name:
        wheel = build_wheel(Path(f"{options.build}-wheel-check"), Path(name), definitions)
        check_contents(wheel)
        check_use(wheel, Path(name), definitions)
    return 0


if __name__ == "__main__":
    sys.exit(main())
