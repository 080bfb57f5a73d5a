import base64
import re
from pathlib import Path

import numpy as np
import pytest
from examples import mazur

import autograd as ag
from autograd import Value, practice, worksheet


def sheet():
    w, x = Value(3.0, "w"), Value(-2.0, "x")
    h = w * x  # -6
    s = h + w  # -3
    L = s**2  # 9
    return worksheet(L)  # dL/ds = dL/dh = -6, dL/dx = -18, dL/dw = -6 + 12


@pytest.mark.parametrize(
    ("answers", "mistake"),
    [
        ({"x": 3}, "forgot the upstream"),
        ({"w": 12}, "overwrote instead of adding"),
        ({"x": 12}, "swapped operands"),
        ({"x": 18}, "lost a sign"),
        ({"s": 9, "h": 9, "x": 27}, "used f for f'"),
        ({"x": 1234}, None),
    ],
)
def test_each_mistake_is_named(answers, mistake):
    report = sheet().check(answers)
    assert (report.ok, report.mistake, report.first_wrong) == (False, mistake, next(iter(answers)))


def test_right_answers_in_any_spelling():
    answers = {"w": 6, "dL/dx": "−18", "value h": -6, "local L s": "-12/2", "new w": 2.4}
    assert sheet().check(answers).ok
    assert sheet().check({"w": 0, "value s": 3}).first_wrong == "value s"
    for bad in ({}, {"z": 1}, {"w": "six"}):
        with pytest.raises(ValueError):
            sheet().check(bad)


def test_rounded_working_is_accepted():
    check = worksheet(mazur()[0], 0.5).check
    assert check({"w5": 0.74 * 0.19 * 0.59, "w1": 0.0004, "h1": 0.036}).ok
    assert check({"w5": 0.08}).ok
    assert not any(check({"w1": x}).ok for x in (0, -0.0004, 0.0007, 0.004))


@pytest.mark.parametrize("name", ["sheet.html", "sheet.md"])
def test_the_sheet_holds_no_answers(name):
    def content(page):
        page.save(name)
        text = Path(name).read_text("utf-8")
        return text + "".join(
            base64.b64decode(x).decode() for x in re.findall(r"base64,(.*)\)", text)
        )

    w, x = Value(1.7), Value(-2.3)
    made = worksheet((w * x + (w * x).relu() + w).tanh())
    blank, key = content(made), content(made.key)
    for answer in ("-3.91", "-2.21", "-0.9762", "0.04700", "off: slope 0"):
        assert answer in key
        assert answer not in blank


@pytest.mark.parametrize("size", range(2, 9))
def test_practice_problems_are_friendly_fair_and_varied(size):
    sheets = [practice(seed=seed, size=size) for seed in range(8)]
    assert len({repr(sheet).split("\n", 1)[1] for sheet in sheets}) >= 7
    assert repr(practice(seed=0, size=size)) == repr(sheets[0])
    for sheet in sheets:
        answers = sheet.key.answers
        values = [x for name, x in answers.items() if name.startswith("value")]
        assert len(values) == size
        assert all(x % 1 == 0 and 2 <= abs(x) <= 100 for x in values)
        assert sheet.check(answers).ok
        assert not sheet.check({"w": -answers["w"]}).ok


def test_what_cannot_be_done_by_hand_is_refused():
    with pytest.raises(ValueError, match="too many"):
        worksheet(ag.total(Value(x) for x in np.arange(50)))


def test_an_update_is_judged_by_its_step():
    w = Value(3.0, "w")
    check = worksheet((w * 0.1 - 0.2) ** 2).check
    assert [check({"new w": x}).ok for x in (2.998, 3, 3.002)] == [True, False, False]
    assert "in the update" in check({"w": 0.02, "new w": 3.002}).advice


def test_blanks_are_skipped_and_one_slip_is_followed_through():
    report = sheet().check({"ds/dh": 1, "s": 6, "h": 6, "x": 18, "w": "", "new x": None})
    assert (report.first_wrong, report.carried) == ("s", ["h", "x"])


@pytest.mark.parametrize("seed", range(30))
def test_overwriting_never_passes_a_practice_problem(seed):
    made = practice(seed=seed, size=5)
    grads = {"L": 1.0}
    for step in made._walk:
        for row in step.rows:
            grads[row.to] = grads[step.name] * row.local
    assert not made.check(grads).ok
