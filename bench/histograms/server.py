"""Talks to the benchmark's compiled programs, each of which lives for the whole run."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .inputs import Array


class Server:
    def __init__(self, program: Path, arguments: Sequence[object]) -> None:
        self._process = subprocess.Popen(
            [program, *map(str, arguments)], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._answers = self._process.stdin, self._process.stdout
        self.introduction = self._read_line()

    def ask(self, request: str) -> tuple[dict[str, Any], Array]:
        """The answer, and the totals that follow it."""
        self._requests.write(f"{request}\n".encode())
        self._requests.flush()
        answer = self._read_line()
        return answer, np.frombuffer(self._answers.read(8 * answer.pop("totals")), np.float64)

    def close(self) -> None:
        self._process.communicate()

    def _read_line(self) -> dict[str, Any]:
        line = self._answers.readline()
        if not line:
            raise subprocess.CalledProcessError(self._process.wait() or 1, self._process.args)
        answer: dict[str, Any] = json.loads(line)
        return answer
