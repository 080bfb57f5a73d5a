"""A walkthrough in a terminal."""

import math
from fractions import Fraction

from ..document import Shown, as_text, for_terminal
from ..reading.formulas import number
from .stepper import Stepper

HELP = """Enter or n   next step            b   back          e   run to the end
NAME         jump to its step     p   predict mode on or off
nudge NAME   check a gradient     cell NAME 0 1   one cell of a gradient
q            quit                 g NAME   jump, even if NAME is also a command"""
CLOSE = 0.02  # a prediction counts if it is within this share of the answer


def interact(walk: Stepper, predict: bool) -> None:
    print(f"{HELP}\n\n{walk.current}")
    try:
        while (line := input(f"\n[{walk.position}/{len(walk) - 1}] ").strip()) not in ("q", "quit"):
            command, _, rest = line.partition(" ")
            try:
                if line in ("", "n", "next"):
                    _advance(walk, predict)
                elif line in ("p", "predict"):
                    predict = not predict
                    print(f"Predict mode is {'on' if predict else 'off'}.")
                else:
                    print(_answer(walk, line, command, rest.strip()))
            except (ValueError, IndexError) as error:
                print(as_text([f"{error} (? lists the commands.)"]))
    except (EOFError, KeyboardInterrupt):
        print()


def _answer(walk: Stepper, line: str, command: str, rest: str) -> Shown | str:
    if line in ("?", "help"):
        return HELP
    if line in ("b", "back"):
        return walk.back()
    if line in ("e", "end"):
        return walk.end()
    if command in ("nudge", "cell"):
        words = rest.split(" ")
        cell: list[int] = []
        while len(words) > 1 and words[-1].lstrip("-").isdecimal():
            cell.insert(0, int(words.pop()))
        name = " ".join(words) or walk.current.name or ""
        return walk.nudge(name, *cell) if command == "nudge" else walk.cell(name, *cell)
    where = rest if command in ("g", "goto") and rest else line
    return walk.goto(int(where) if where.isdecimal() else where)


def _advance(walk: Stepper, predict: bool) -> None:
    if walk.position == len(walk) - 1:
        print("That was the last step. b goes back, and q quits.")
        return
    step = walk[walk.position + 1]
    if predict and step.questions:
        print(as_text([step.title, *step.given]))
        for question, answer in step.questions:
            typed = input(for_terminal(f"  {question} = "))
            print(f"    {_verdict(typed, answer)}")
        print()
    print(walk.next())


def read_number(typed: str) -> float:
    """A number as a learner types it: 0.5, 1/2, or with a typeset minus. nan if it is none."""
    typed = typed.replace("−", "-")
    try:
        return float(Fraction(typed.replace(" ", "")) if "/" in typed else typed)
    except (ValueError, ZeroDivisionError):
        return math.nan


def _verdict(typed: str, answer: float) -> str:
    if math.isclose(read_number(typed), answer, rel_tol=CLOSE, abs_tol=1e-12):
        return f"Yes: {number(answer)}."
    return f"{'Not quite: it' if typed.strip() else 'It'} is {number(answer)}."
