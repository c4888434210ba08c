"""Timing rivals side by side, and printing Markdown tables."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any


def seconds(function: Callable[[], Any]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def race(*functions: Callable[[], Any], budget: float = 1.0) -> list[float]:
    """Return each one's best time, over three turns or more unless a run is long."""
    best = [float("inf")] * len(functions)
    for _turn in range(3):
        for index, function in enumerate(functions):
            if 10 * budget < best[index] < float("inf"):
                continue
            time.sleep(0.15)  # lets the previous rival's BLAS threads stop spinning
            end = time.perf_counter() + budget / 3
            best[index] = min(best[index], seconds(function))
            while time.perf_counter() < end:
                best[index] = min(best[index], seconds(function))
    return best


def duration(time: float) -> str:
    if time >= 1:
        return f"{time:.3g} s"
    return f"{time * 1e3:.3g} ms" if time >= 1e-3 else f"{time * 1e6:.3g} µs"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def versus(label: str, peer: float, ours: float, *more: object) -> None:
    row(label, duration(peer), duration(ours), f"{peer / ours:.3g}x", *more)


def memory(field: str = "VmHWM") -> float:
    """Return this process's peak (or, with VmRSS, present) memory in MB, on Linux."""
    status = Path("/proc/self/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) * 1024 / 1e6


def reset_peak_memory() -> float:
    Path("/proc/self/clear_refs").write_text("5")
    return memory("VmRSS")


def peak_of(code: str, *arguments: object) -> tuple[float, str]:
    """Run Python in a new process; return its time and its peak memory."""
    script = (
        "import atexit, sys, timing\n"
        "atexit.register(lambda: print(timing.memory(), file=sys.stderr))\n"
    )
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", script + code, *map(str, arguments)],
        capture_output=True,
        check=True,
        cwd=Path(__file__).parent,
    )
    return time.perf_counter() - start, f"{float(done.stderr.split()[-1]):.0f} MB"


def catlr(*arguments: object) -> tuple[float, str]:
    return peak_of("from sklearn_catlr._cli.app import main; main()", *arguments)
