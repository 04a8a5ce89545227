"""Runs flipfit and its peers as separate programs, and reads their timings."""

import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FLIPFIT = Path(__file__).parent.parent / "target" / "release" / "flipfit"


@dataclass
class Timing:
    fits_per_second: float
    start_up_seconds: float
    detail: str


def flipfit(*arguments: object, check: bool = True) -> subprocess.CompletedProcess[str]:
    return subprocess.run([FLIPFIT, *map(str, arguments)], capture_output=True, text=True, check=check)


def time_flipfit(*arguments: object, seconds: float) -> Timing:
    """Raises the number of trials until a run lasts about `seconds`."""
    trials = 2
    while True:
        line = flipfit(*arguments, "--trials", trials).stderr
        found = re.search(r"(\d+) fits on (.+) in (\S+) s \(\S+ fits/s\) after (\S+) s", line)
        assert found, line
        elapsed = max(float(found[3]), 1e-3)
        if elapsed >= 0.9 * seconds:
            return Timing(int(found[1]) / elapsed, float(found[4]), found[2])
        trials = int(trials * min(30, 1.1 * seconds / elapsed)) + 1


def peer(script: str, *arguments: object) -> dict[str, Any]:
    command = [sys.executable, str(Path(__file__).with_name(script)), *map(str, arguments)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout)
