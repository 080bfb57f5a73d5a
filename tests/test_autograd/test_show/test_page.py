"""The saved page in a real browser, and walkthroughs in a notebook."""

import base64
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import models
import numpy as np
import pytest
from examples import LABELS, labelled, mazur, texts
from programs import tensor_program

import autograd as ag
import nn
from autograd.show.documents.html import Printed
from autograd.show.maths.numerals import number

browser_test = pytest.mark.browser


@pytest.fixture(scope="module")
def playwright():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, playwright):
    name = request.param
    path = shutil.which(name) or shutil.which(f"{name}-esr") or shutil.which(f"{name}-browser")
    assert path, f"these tests need {name} on PATH"
    channel = "moz-firefox" if name == "firefox" else None  # Firefox as Mozilla ships it
    browser = getattr(playwright, name).launch(executable_path=path, channel=channel)
    yield browser
    browser.close()


@pytest.fixture
def visit(browser):
    page, trouble = browser.new_page(viewport={"width": 1366, "height": 650}), []
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or trouble.append(r.url))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(str(error)))

    def visit(thing, address=""):
        if isinstance(thing, str):
            Path("page.html").write_text(thing, "utf-8")
        else:
            thing.save("page.html")
        page.goto(Path("page.html").resolve().as_uri() + address)
        return page

    yield visit
    page.close()
    assert not trouble


def title(page):
    return page.locator("section:visible h2").inner_text().split()


def slots(page):
    return page.locator(".drawn [data-slot] text").all_text_contents()


@browser_test
def test_slider_keys_play_and_click(visit):
    walk = ag.walkthrough(mazur()[0], 0.5)
    page = visit(walk)
    assert page.locator("h1").inner_text() == "Backprop through E, step by step"
    assert set(slots(page)) == {"?", *(f"{w.data:.2g}" for w in mazur()[1])}
    for key in ("ArrowRight", "ArrowRight", "ArrowLeft"):
        page.keyboard.press(key)
    assert title(page) == walk[1].title.split()

    walk.goto("net_o2")
    page.locator("#slider").fill(str(walk.position))
    assert title(page) == walk.current.title.split()
    assert {"-0.02260", "-0.01905 +...", "?"} < set(slots(page))
    page.keyboard.press("ArrowRight")
    assert title(page) == walk.next().title.split()
    page.keyboard.press("End")
    assert "?" not in slots(page)
    assert {"0.4 → 0.3589", "0.2984 → 0.291"} < {text.removesuffix("0") for text in slots(page)}

    page.get_by_text("h1 = sigmoid(net_h1)").first.click()
    assert title(page) == walk.goto("h1").title.split()
    halo, box = (page.locator(x).bounding_box() for x in (".halo", ".node:has-text('h1 = sig')"))
    assert abs(halo["x"] - box["x"]) + abs(halo["y"] - box["y"]) < 20
    page.locator(".node:has-text('w7')").click()
    assert title(page) == walk.goto("w7").title.split()

    page.clock.install()
    page.keyboard.press("Home")
    page.click("#play")
    page.clock.run_for(3200)
    page.click("#play")
    page.clock.run_for(5000)
    assert title(page) == walk[3].title.split()


def circuit():
    a, b, c, f = (ag.Value(x, name) for name, x in zip("abcf", [2, -3, 10, -2], strict=True))
    return ag.walkthrough((a * b + c) * f, lr=0.01)


def shown(page):
    return " ".join(page.locator("section:visible").inner_text().split())


def answer(page, typed):
    """Type into the field that has the focus, and return the reply to it."""
    fields = page.locator("section:visible .ask")
    field = next(x for x in fields.all() if x.locator("input:focus").count())
    field.locator("input").fill(typed)
    page.keyboard.press("Enter")
    return field.locator("output").inner_text()


@browser_test
def test_predict_mode_shows_nothing_until_it_is_answered(visit):
    page = visit(ag.walkthrough(mazur()[0]))
    page.check("#predict")
    page.click("#next")
    for try_to_peek in (
        lambda: page.keyboard.press("Enter"),
        lambda: page.locator("#slider").fill("20"),
        lambda: page.get_by_text("o1 = sigmoid(net_o1)").first.click(),
        lambda: (page.click("#back"), page.click("#next"), page.click("#next")),
        lambda: page.click("#play"),
        page.reload,
    ):
        try_to_peek()
        assert title(page)[:2] == ["Forward", "1"]
        assert "0.3775" not in shown(page) + str(slots(page))
    assert answer(page, "abc").startswith("Write a number")
    assert answer(page, "0.9") == "Not quite. Try again."
    assert "0.3775" not in shown(page) + str(slots(page))
    assert answer(page, "0,378") == "Yes: 0.3775."
    assert "0.3775" in slots(page)
    page.click("#next")
    page.locator("section:visible .tell").click()
    assert "It is 0.5933." in shown(page)


@browser_test
def test_predict_mode_names_a_mistake_and_judges_the_step(visit):
    walk = circuit()
    walk.goto("a")
    page = visit(walk, f"#step={walk.position}&predict")
    assert answer(page, "−3") == "Yes: -3."
    assert page.locator("section:visible .body:visible").count() == 0
    assert "forgot the upstream" in answer(page, "-3")
    assert answer(page, "12/2") == "Yes: 6."

    page.goto("about:blank")
    page = visit(walk, f"#step={len(walk) - 2}&predict")
    assert re.search(r"lr = 0.01 .* = 10 .* = − ?2", shown(page))
    assert [answer(page, x)[:3] for x in ("1,94", "-2.96")] == ["Yes", "Yes"]
    assert "lost a sign" in answer(page, "9.98")
    assert answer(page, "10").startswith("Not quite")
    assert answer(page, "10.02") == "Yes: 10.02."


@browser_test
def test_the_address_holds_the_step(visit):
    walk = circuit()
    page = visit(walk, "#step=5")
    assert title(page) == walk[5].title.split()
    page.click("#next")
    assert page.evaluate("location.hash") == "#step=6"
    page.reload()
    assert title(page) == walk[6].title.split()
    page.evaluate("history.back()")
    page.wait_for_function("() => document.querySelector('#slider').value === '5'")
    assert title(page) == walk[5].title.split()
    page.evaluate("location.hash = 'step=nonsense'")
    page.wait_for_function("() => document.querySelector('#slider').value === '0'")


def grids(page):
    """The positions of the lit cells in each of the step's grids."""
    return page.locator("section:visible .grid:visible").evaluate_all(
        """grids => Object.fromEntries(grids.map(grid => [walk.arrays[grid.dataset.array].name,
        [...grid.querySelectorAll("td")].flatMap((td, i) => td.matches(".lit") ? [i] : [])]))"""
    )


def as_typed(words):
    return " ".join(words.translate(str.maketrans("∂×·", "dx.")).split())


@browser_test
def test_pointing_at_a_cell_lights_its_row_and_column(visit):
    L = models.small()
    walk = ag.walkthrough(L)
    walk.goto("W2")
    page = visit(walk, f"#step={walk.position}")
    card = page.locator("section:visible .beside > div:has(> .working)").nth(1)
    for i, j in [(1, 5), (2, 0)]:
        card.locator("td").nth(6 * i + j).hover()
        lit = {name: cells for name, cells in grids(page).items() if cells}
        assert lit == {"dL/dO": list(range(i, 15, 3)), "H": list(range(j, 30, 6))}
        assert as_typed(card.locator(".working").inner_text()) == as_typed(
            str(walk.cell("W2", i, j))
        )


@browser_test
@pytest.mark.parametrize("seed", range(4))
def test_the_page_spells_out_each_cell_as_python_does(visit, seed):
    inputs, run = tensor_program(seed)
    walk = ag.walkthrough(run(ag, *map(ag.Tensor, inputs)), 0.1)
    expected = [
        " = ".join(task.working(at).sides(Printed()))
        for step in walk
        for task in step.tasks
        for at in (np.ndindex(np.shape(task.result.value)) if np.ndim(task.result.value) else ())
    ]
    found = (
        visit(walk)
        .locator("[data-working]")
        .evaluate_all(
            """grids => grids.flatMap(grid => cellsOf(walk.arrays[grid.dataset.array]).map((_, i) =>
        (pointAt(grid, i), grid.nextElementSibling.textContent)))"""
        )
    )
    assert found == expected


@browser_test
def test_a_heat_map_can_be_read(visit):
    X, W = np.arange(240.0).reshape(12, 20), ag.Tensor(np.ones((20, 10)))
    Z = X @ W
    L = (Z * 2).sum()
    walk = ag.walkthrough(L)
    walk.goto(W)
    page = visit(walk, f"#step={walk.position}")
    image = page.locator("section:visible [data-working] img")
    assert image.evaluate("image => [image.naturalWidth, image.naturalHeight]") == [10, 20]
    pixel = image.bounding_box()["width"] / 10
    image.hover(position={"x": 7.5 * pixel, "y": 3.5 * pixel})
    assert as_typed(str(walk.cell(W, 3, 7))) in as_typed(shown(page))
    frames = page.locator("section:visible .body i.lit").all()
    assert [round(x.bounding_box()["height"] / x.bounding_box()["width"]) for x in frames] == [
        12,
        12,
    ]


@browser_test
def test_a_box_opens_and_the_picture_follows_the_step(visit):
    walk = ag.walkthrough(models.small())
    page = visit(walk)
    page.locator(".drawn").get_by_text("cross_entropy [+]").click()
    assert "log_softmax" in page.locator(".drawn").text_content()
    page.get_by_role("button", name="all", exact=True).click()
    assert "layer 1" in page.locator(".drawn").text_content()
    page.goto("about:blank")
    page = visit(ag.walkthrough(models.transformer()), "#step=3")
    assert page.locator("#trail button").all_inner_texts() == ["all", "norm1: LayerNorm(16)"]


@browser_test
def test_the_edges_of_a_larger_network_light_up_with_their_numbers(visit):
    model = nn.MLP(3, [4, 4, 1], activation="tanh")
    loss = nn.mse(model([1, 2, -1]), 1)
    walk = ag.walkthrough(loss)
    walk.goto("w2_31")
    page = visit(walk, f"#step={walk.position}")
    loss.backward()
    weights = enumerate(model[1].neurons[2].w)
    expected = [f"w²₃{'₁₂₃₄'[i]} = {number(w.data)}, grad {number(w.grad)}" for i, w in weights]
    assert page.locator(".weight").all_text_contents() == expected
    assert page.locator(".edge.lit").count() == 4


@browser_test
@pytest.mark.parametrize("size", [(1366, 650), (360, 700)])
@pytest.mark.parametrize("make", [models.small, lambda: mazur()[0]])
def test_the_step_and_its_new_numbers_are_in_view(visit, make, size):
    walk = ag.walkthrough(make())
    page = visit(walk)
    page.set_viewport_size(dict(zip(["width", "height"], size, strict=True)))
    for step in walk[1:]:
        page.keyboard.press("ArrowRight")
        assert page.evaluate("document.documentElement.scrollWidth") <= size[0]
        new = page.locator("section:visible :is([data-working], .table, .maths):visible")
        results = page.locator("section:visible [data-working]:visible")
        for element in (results if results.count() else new).all()[: 3 if size[0] > 600 else 1]:
            box = element.bounding_box()
            assert box["y"] + box["height"] <= size[1], step.title


@browser_test
@pytest.mark.parametrize("label", LABELS)
def test_labels_show_literally(visit, label):
    assert label in visit(ag.walkthrough(labelled(label))).locator("section:visible").inner_text()


@browser_test
@pytest.mark.parametrize("paper", ["A4", "Letter"])
@pytest.mark.parametrize(("seed", "size"), [(0, 8), (1, 8), (2, 8), (0, 4)])
@pytest.mark.parametrize("browser", ["chromium"], indirect=True)  # which can print to a file
def test_a_worksheet_prints_on_one_page_with_room_to_write(visit, seed, size, paper):
    sheet = ag.practice(seed=seed, size=size)
    for part in (sheet.key, sheet):
        page = visit(part)
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1
    millimetres = page.locator("td:empty").first.bounding_box()["height"] / 96 * 25.4
    assert millimetres > (7.9 if size == 8 else 12)


class Untrusted(HTMLParser):
    """What a notebook keeps of output that it does not trust."""

    def __init__(self, source):
        super().__init__()
        self.dropping, self.text, self.images = 0, "", []
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.dropping += tag in ("iframe", "style", "script", "svg")
        if tag == "img" and not self.dropping:
            self.images.append(dict(attrs)["src"])

    def handle_endtag(self, tag):
        self.dropping -= tag in ("iframe", "style", "script", "svg")

    def handle_data(self, data):
        self.text += "" if self.dropping else data


def test_a_notebook_that_is_not_trusted_shows_a_picture_and_text():
    import nbclient
    import nbformat

    cells = [
        "import nn\nfrom autograd import *\nx = Value(3.0)\nL = x * x",
        "walk = walkthrough(L)\nwalk.goto('x')\nwalk",
        "worksheet(L)",
        "draw(L)",
        "history = nn.fit(nn.Linear(1, 1), [1, 2], [2, 4], lr=0.1)",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    *shown, training = [cell.outputs for cell in nbclient.execute(notebook).cells[1:]]
    kept = [Untrusted(output["data"]["text/html"]) for (output,) in shown]
    for still in kept:
        (image,) = still.images
        assert "L = x * x" in texts(base64.b64decode(image.partition(",")[2]))
    assert "3 + 3 = 6" in kept[0].text
    assert "Backprop by hand" in kept[1].text
    assert {output["name"] for output in training} == {"stdout"}


@browser_test
def test_two_walkthroughs_share_a_notebook_and_its_theme(visit):
    x = ag.Value(3.0)
    walks = [ag.walkthrough(loss) for loss in (x * x, x + 1)]
    walks[1].next()
    theme = "<style>:root { --jp-layout-color0: #111; --jp-content-font-color1: #eee }</style>"
    page = visit(
        f'<!doctype html><meta charset="utf-8">{theme}' + "".join(x._repr_html_() for x in walks)
    )
    first, second = (page.locator("iframe").nth(i).content_frame for i in (0, 1))
    assert title(second)[0] == "Forward"
    second.locator("#next").click()
    assert (title(first)[0], title(second)[0]) == ("Setup", "Backward")
    assert page.locator(".still:visible").count() == 0
    paper = first.locator('[fill="#ffffff"]').first
    assert paper.evaluate("box => getComputedStyle(box).fill") == "rgb(17, 17, 17)"
