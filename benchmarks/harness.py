"""Run each contender in a process of its own, check that they agree, and compare."""

import importlib
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROUNDS = 3
ROOT = Path(__file__).parent.parent


class Row(NamedTuple):
    """One comparison. A contender is "module.function argument ...".

    The function returns `run`, which does the job once and returns a number to compare. If it
    measures something other than that job's time, it returns {"figure", "unit", "check"} instead.
    """

    title: str
    ours: str
    peers: dict[str, str]


def child(spec):
    name, *args = spec.split()
    module, function = name.split(".")
    run = getattr(importlib.import_module(f"benchmarks.{module}"), function)(*args)
    if isinstance(run, dict):
        return run
    float(run())
    start = time.perf_counter()
    check = float(run())  # the second result also depends on the first update
    n, times = max(1, int(0.002 / (time.perf_counter() - start))), []
    while len(times) < 5 or sum(times) * n < 0.6:
        start = time.perf_counter()
        for _ in range(n):
            result = run()
        float(result)  # waits for peers that work in the background
        times.append((time.perf_counter() - start) / n)
    figure = statistics.mean(times) / getattr(run, "steps", 1)
    return {"figure": figure, "unit": "s", "check": check, "rtol": getattr(run, "rtol", 1e-9)}


def measure(spec):
    done = subprocess.run(
        [sys.executable, "-m", __name__, spec], capture_output=True, text=True, cwd=ROOT
    )
    if done.returncode:
        raise SystemExit(f"{spec} failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def compare(row, rounds=ROUNDS):
    """The row's cells for a table. Contenders take turns, and each keeps its median round."""
    specs = [row.ours, *row.peers.values()]
    results = zip(*[[measure(spec) for spec in specs] for _ in range(rounds)], strict=True)
    ours, *peers = [sorted(r, key=lambda x: x["figure"])[len(r) // 2] for r in results]
    for name, peer in zip(row.peers, peers, strict=True):
        if abs(peer["check"] - ours["check"]) > ours.get("rtol", 1e-9) * abs(peer["check"]):
            raise SystemExit(f"{row.title}: {name} gave {peer['check']}, we gave {ours['check']}")
    ratios = [peer["figure"] / ours["figure"] for peer in peers]
    beside = [
        f"{name} {show(peer)} (**{digits(ratio)}x**)"
        for name, peer, ratio in zip(row.peers, peers, ratios, strict=True)
    ]
    return [row.title, show(ours), ", ".join(beside)]


def show(result):
    figure, unit = result["figure"], result["unit"]
    scales = {"s": [(1, "s"), (1e-3, "ms"), (1e-6, "µs")], "B": [(1e6, "MB"), (1, "bytes")]}
    options = scales.get(unit, [(1, unit)])
    scale, name = next((pair for pair in options if figure >= pair[0]), options[-1])
    return f"{digits(figure / scale)} {name}" + result.get("note", "")


def digits(x):
    return f"{float(f'{x:.3g}'):,g}" if x >= 1 else f"{x:.2g}"


if __name__ == "__main__":
    print(json.dumps(child(sys.argv[1])))
