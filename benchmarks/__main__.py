"""The table of comparisons, and the command that runs it."""

import argparse
import re

from .arrays import FAMILIES, NUMPY
from .harness import ROOT, ROUNDS, Row, compare

SMALL = ["xor", "moons", "digits"]
VARIED = ["tanh", "sigmoid", "adam", "odd"]
LAYERED = ["convolution", "embedding", "transformer", "lstm"]
OTHERS = ["deep", "linear", "single", "autoencoder", "gelu"]
LARGE = ["mnist", "wide_tanh", "heavy"]
PEERS = {"PyTorch": "training.pytorch", "JAX jit": "training.jax_jit", "NumPy": "training.by_hand"}


def peers(workload, *names):
    return {name: f"{PEERS[name]} {workload}" for name in names}


def scalar(title, function):
    return Row(title, f"scalar.{function} ours", {"micrograd": f"scalar.{function} micrograd"})


def real_digits(how):
    return [
        Row(
            f"`fit`, real digits, {n} epochs in batches of {n}{note}",
            f"whole.fit_digits {library} {n}",
            {"scikit-learn": f"whole.fit_digits sklearn {n}"},
        )
        for library, note in how.items()
        for n in (200, 32)
    ]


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


def program(title, name, how="ours"):
    peers = {"PyTorch": f"programs.{name} pytorch"}
    return Row(title, f"programs.{name} {how}", peers)


# fmt: off
SECTIONS = {
    "Scalar code": [
        scalar("25 mixed ops, forward and backward", "expression"),
        scalar("24 ops, only `+`, `*` and relu", "plain_expression"),
        scalar("moons in plain `+` and `*`", "plain"),
        scalar("moons, `MLP` one sample at a time", "mlp"),
        scalar("memory of that graph", "memory"),
    ],
    "Eager training": [
        *[Row(f"`train_step`, {w}", f"training.eager {w}", peers(w, "PyTorch"))
          for w in [*SMALL, *VARIED, *LAYERED, "mnist"]],
        *real_digits({"eager": ", `jit=False`"}),
    ],
    "Compiled `train_step`": [
        *[Row(w, f"training.jit {w}", peers(w, "JAX jit")) for w in [*SMALL, *VARIED, *LAYERED]],
        *[Row(w, f"training.jit {w}", peers(w, "JAX jit", "PyTorch")) for w in LARGE[1:]],
        Row("mnist", "training.jit mnist", peers("mnist", *PEERS)),
    ],
    "Compiled `fit`, for each step": [
        Row(w, f"training.fit {w}", {"JAX scan": f"training.jax_scan {w}"})
        for w in [*SMALL, *VARIED, *OTHERS]
    ],
    "Compiled, whole jobs": [
        *real_digits({"first": ", compiling included", "again": ", a second model"}),
        Row("process start to first step", "whole.start jit", {"JAX": "whole.start jax_jit"}),
        Row("scalar moons", "scalar.compiled ours",
            {"CasADi": "scalar.compiled casadi", "micrograd": "scalar.plain micrograd"}),
    ],
    "The first compiled call": [
        *[Row(w, f"whole.first_call {w}", {}) for w in [*SMALL, "adam", *LAYERED, *LARGE]],
        *[Row(f"gradient of a chain of {n:,} {kind}", f"whole.compile_chain {kind} {n}", {})
          for kind, sizes in {"Values": (10_000, 100_000), "Tensors": (1000, 10_000)}.items()
          for n in sizes],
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
    "Ops, forward and backward": families(FAMILIES),
    "NumPy's functions, forward and backward": families(NUMPY),
    "Plain NumPy programs": [
        program("Jacobian from 3 inputs to 2,000 outputs", "curve"),
        program("gradient through 100 steps of an `np.roll` stencil, 100 x 100", "stencil"),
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
        Row("a 2-16-16-1 network", "whole.picture network", {}),
        Row("its loss over 100 samples", "whole.picture loss", {}),
        Row("a chain of 100,000 nodes", "whole.picture chain", {}),
        Row("`import autograd, nn`", "whole.importing autograd,nn",
            {"NumPy alone": "whole.importing numpy"}),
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
            say("", f"### {section}", "", "| | chalkgrad | Peers |", "|---|---|---|")
            for row in rows:
                say(f"| {' | '.join(compare(row, args.rounds))} |")
    if args.write:
        page = ROOT / "docs" / "benchmarks.md"
        before, _, after = page.read_text("utf-8").split(mark := "<!-- figures -->")
        page.write_text(f"{before}{mark}{chr(10).join(lines)}\n\n{mark}{after}", "utf-8")


main()
