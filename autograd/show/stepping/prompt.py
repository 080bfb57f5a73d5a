"""A walkthrough in a terminal."""

import math
import textwrap

from ..documents.blocks import Blocks, Heading
from ..documents.text import COLUMNS, INDENT, as_text, for_terminal
from ..marking.question import RIGHT
from ..maths.numerals import read_number
from .quiz import NOT_A_NUMBER, Ask
from .stepper import Stepper

HELP = """Enter or n   next step            b   back          e   run to the end
NAME         jump to its step     p   predict mode on or off
nudge NAME   check a gradient     cell NAME 0 1   one cell of a gradient
open         the ops of a loss    g NAME   jump, even if NAME is also a command
q            quit"""
QUIT = ("q", "quit")


def interact(walk: Stepper, predict: bool) -> None:
    print(f"{HELP}\n\n{walk.current}")
    try:
        while (line := input(f"\n[{walk.position}/{len(walk) - 1}] ").strip()) not in QUIT:
            command, _, rest = line.partition(" ")
            try:
                if line in ("", "n", "next"):
                    if not _advance(walk, predict):
                        return
                elif line in ("p", "predict"):
                    predict = not predict
                    print(f"Predict mode is {'on' if predict else 'off'}.")
                else:
                    before, shown = walk.position, _answer(walk, line, command, rest.strip())
                    if predict and (walk.position > before or command in ("nudge", "cell")):
                        walk.position = before
                        shown = "That would give answers away. p turns predict mode off."
                    print(shown)
            except (ValueError, IndexError) as error:
                print(as_text([f"{error} (? lists the commands.)"]))
    except EOFError, KeyboardInterrupt:
        print()


def _answer(walk: Stepper, line: str, command: str, rest: str) -> object:
    if line in ("?", "help"):
        return HELP
    if line in ("b", "back"):
        return walk.back()
    if line in ("e", "end"):
        return walk.end()
    if line == "open":
        blocks: Blocks = [block for step in walk.current.inside for block in step.blocks()]
        return as_text(blocks or ["This step is one op already."])
    if command in ("nudge", "cell"):
        words = rest.split(" ")
        cell: list[int] = []
        while len(words) > 1 and words[-1].lstrip("-").isdecimal():
            cell.insert(0, int(words.pop()))
        name = " ".join(words) or walk.current.name or ""
        return walk.nudge(name, *cell) if command == "nudge" else walk.cell(name, *cell)
    where = rest if command in ("g", "goto") and rest else line
    return walk.goto(int(where) if where.isdecimal() else where)


def _advance(walk: Stepper, predict: bool) -> bool:
    """Go one step on. False if the learner quits at a question."""
    if walk.position == len(walk) - 1:
        print("That was the last step. b goes back, and q quits.")
        return True
    if predict and (quiz := walk.quiz(walk.position + 1)).asks:
        how = "Type each number. Enter alone shows it."
        print(as_text([Heading(walk[walk.position + 1].title), *quiz.given, how]))
        if not all(map(_ask, quiz.asks)):
            return False
        print()
    print(walk.next())
    return True


def _ask(ask: Ask) -> bool:
    if ask.given:
        print(as_text(ask.given))
    while (typed := input(for_terminal(f"  {ask.label} = ")).strip()) not in QUIT:
        if not typed:
            print(f"    It is {ask.answer}.")
            return True
        answer = read_number(typed)
        verdict = ask.question.verdict(answer)
        reply = NOT_A_NUMBER if math.isnan(answer) else ask.reply(verdict)
        print(textwrap.fill(reply, COLUMNS, initial_indent=INDENT, subsequent_indent=INDENT))
        if verdict == RIGHT:
            return True
    return False
