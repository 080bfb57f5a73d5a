"""The table of comparisons, and the command that runs it."""

import argparse
import re

from .arrays import FAMILIES, NUMPY
from .harness import ROOT, ROUNDS, Row, compare

LEVEL = 0.9  # within 10%
SMALL = ["xor", "moons", "digits"]
UNTUNED = ["tanh", "sigmoid", "adam", "odd", "convolution", "embedding", "transformer"]
PEERS = {"PyTorch": "training.pytorch", "JAX jit": "training.jax_jit", "NumPy": "training.by_hand"}


def peers(workload, *names):
    return {name: f"{PEERS[name]} {workload}" for name in names}


def scalar(title, function, target):
    return Row(
        title, f"scalar.{function} ours", {"micrograd": f"scalar.{function} micrograd"}, target
    )


def families(names):
    return [
        Row(
            f"{name}, {n} x {n}",
            f"arrays.ours {name} {n}",
            {"PyTorch": f"arrays.pytorch {name} {n}"},
        )
        for name in names
        for n in (8, 512)
    ]


def program(title, name, target=None, how="ours"):
    peers = {"PyTorch": f"programs.{name} pytorch"}
    return Row(title, f"programs.{name} {how}", peers, target)


# fmt: off
SECTIONS = {
    "Scalar code": [
        scalar("25 mixed ops, forward and backward", "expression", 1.5),
        scalar("24 ops, only `+`, `*` and relu", "plain_expression", LEVEL),
        scalar("moons in plain `+` and `*`", "plain", 6),
        scalar("moons, `MLP` one sample at a time", "mlp", 20),
        scalar("memory of that graph", "memory", 5),
    ],
    "Eager training": [
        *[Row(f"`train_step`, {w}", f"training.eager {w}", peers(w, "PyTorch"), 1.5)
          for w in SMALL],
        Row("`train_step`, mnist", "training.eager mnist", peers("mnist", "PyTorch"), LEVEL),
        *[Row(f"`fit`, real digits, {n} epochs in batches of {n}", f"whole.fit_digits ours {n}",
              {"scikit-learn": f"whole.fit_digits sklearn {n}"}) for n in (200, 32)],
        *[Row(f"`train_step`, {w}", f"training.eager {w}", peers(w, "PyTorch")) for w in UNTUNED],
    ],
    "Compiled": [
        *[Row(f"`train_step`, {w}", f"training.jit {w}", peers(w, "JAX jit"), 2) for w in SMALL],
        Row("`train_step`, mnist", "training.jit mnist", peers("mnist", *PEERS), LEVEL),
        *[Row(f"`fit`, a step of {w}", f"training.fit {w}",
              {"JAX scan": f"training.jax_scan {w}"}, LEVEL) for w in SMALL],
        Row("scalar moons", "scalar.compiled ours", {"CasADi": "scalar.compiled casadi"}, 2),
        Row("scalar moons", "scalar.compiled ours", {"micrograd": "scalar.plain micrograd"}, 3000),
        Row("process start to first step", "whole.start jit", {"JAX": "whole.start jax_jit"}, 1),
    ],
    "Compiled, on other models": [
        Row(f"`train_step`, {w}", f"training.jit {w}",
            {"eager": f"training.eager {w}", **peers(w, "PyTorch", "JAX jit")})
        for w in [*UNTUNED, "wide_tanh", "heavy"]
    ],
    "BatchNorm and predict": [
        *[Row(f"`train_step`, {w}, {how}", f"models.step {how} {w}",
              {"PyTorch": f"models.step pytorch {w}"})
          for w in ("normalised", "normalised_cnn") for how in ("eager", "jit")],
        *[Row(f"`predict`, {w}, {n:,} row{'s' if n > 1 else ''}", f"models.predict ours {w} {n}",
              {"PyTorch": f"models.predict pytorch {w} {n}"})
          for w in ("dense", "cnn") for n in (1, 10_000)],
        Row("memory of `predict`, cnn, 60,000 rows", "models.memory cnn 60000", {}),
    ],
    "When compiling pays": [
        Row(w, f"whole.pays_after {w}", {}) for w in [*SMALL, "mnist", "convolution", "transformer"]
    ],
    "Ops, forward and backward": families(FAMILIES),
    "NumPy's functions, forward and backward": families(NUMPY),
    "Plain NumPy programs": [
        program("Jacobian from 3 inputs to 2,000 outputs", "curve", LEVEL),
        program("gradient through 100 steps of an `np.roll` stencil, 100 x 100", "stencil", 0.7),
        program("`jvp` of that curve", "direction"),
        program("Hessian of a logistic regression, 100 weights", "curvature"),
        program("gradient of a Gaussian process's likelihood, 100 points", "process"),
        program("gradient through 100 steps of an ODE, written with `np.array`", "ode"),
        *[program(f"the {name}'s gradient under `jit`", name, how="jit")
          for name in ("stencil", "process", "ode")],
        Row("memory of a Hessian of 8 MB", "programs.memory", {}),
    ],
    "Growth, per node": [
        Row(f"{what} of a chain of {n:,}", f"whole.chain {what} {n}", {})
        for what in ("time", "memory") for n in (10_000, 100_000, 1_000_000)
    ],
    "Pictures and import": [
        Row("a 2-2-1 network and its loss", "whole.picture small", {}),
        Row("a 2-16-16-1 network", "whole.picture network", {}, 1),
        Row("its loss over 100 samples", "whole.picture loss", {}, 3),
        Row("a chain of 100,000 nodes", "whole.picture chain", {}, 3),
        Row("`import autograd, nn`", "whole.importing autograd,nn",
            {"NumPy alone": "whole.importing numpy"}, round(1 / 1.3, 2)),
    ],
}
# fmt: on


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("only", nargs="?", default="", help="a regular expression for the rows")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument("--write", action="store_true", help="update docs/benchmarks.md")
    args = parser.parse_args()
    if args.only and args.write:
        parser.error("--write replaces every figure, so it needs a whole run")
    lines = []

    def say(*new):
        lines.extend(new)
        print(*new, sep="\n", flush=True)

    for section, rows in SECTIONS.items():
        if rows := [row for row in rows if re.search(args.only, f"{section} {row.title}")]:
            say("", f"### {section}", "", "| | chalkgrad | Peers | Target |", "|---|---|---|---|")
            for row in rows:
                say(f"| {' | '.join(compare(row, args.rounds))} |")
    if args.write:
        page = ROOT / "docs" / "benchmarks.md"
        before, _, after = page.read_text("utf-8").split(mark := "<!-- figures -->")
        page.write_text(f"{before}{mark}{chr(10).join(lines)}\n\n{mark}{after}", "utf-8")


main()
