"""The saved page in a real browser, and walkthroughs in a notebook."""

import re
import shutil
from pathlib import Path

import pytest
from examples import LABELS, labelled, mazur

import autograd as ag

browser_test = pytest.mark.browser


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        path = shutil.which("chromium") or shutil.which("chromium-browser")
        assert path, "these tests need Chromium on PATH"
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    page, trouble = browser.new_page(), []
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or trouble.append(r.url))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(str(error)))

    def visit(thing):
        if isinstance(thing, str):
            Path("page.html").write_text(thing, "utf-8")
        else:
            thing.save("page.html")
        page.goto(Path("page.html").resolve().as_uri())
        return page

    yield visit
    page.close()
    assert not trouble


def title(page):
    return page.locator("section:visible h2").inner_text().split()


def slots(page):
    return page.locator("[data-slot] text").all_text_contents()


@browser_test
def test_slider_keys_play_and_click(visit):
    walk = ag.walkthrough(mazur()[0], 0.5)
    page = visit(walk)
    still = page.locator(".n2").bounding_box()
    assert set(slots(page)) == {"?"}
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

    page.get_by_text("h1 = sigmoid(net_h1)").first.click()
    assert title(page) == walk.goto("h1").title.split()
    halo, box = (page.locator(x).bounding_box() for x in (".halo", ".node:has-text('h1 = sig')"))
    assert abs(halo["x"] - box["x"]) + abs(halo["y"] - box["y"]) < 20
    page.locator(".node:has-text('w7')").click()
    assert title(page) == walk.goto("w7").title.split()
    assert page.locator(".n2").bounding_box() == still

    page.clock.install()
    page.keyboard.press("Home")
    page.click("#play")
    page.clock.run_for(3200)
    page.click("#play")
    page.clock.run_for(5000)
    assert title(page) == walk[3].title.split()


@browser_test
def test_predict_mode_asks_first(visit):
    page = visit(ag.walkthrough(mazur()[0]))
    page.check("#predict")
    for typed, verdict in (("0.378", "Yes: 0.3775"), ("0.9", "Not quite: it is 0.5933")):
        page.click("#next")
        answer = verdict.split()[-1]
        assert answer not in page.locator("section:visible").inner_text()
        assert answer not in slots(page)
        page.keyboard.type(typed)
        page.keyboard.press("Enter")
        assert verdict in page.locator("section:visible").inner_text()
        assert answer in slots(page)


@browser_test
@pytest.mark.parametrize("label", LABELS)
def test_labels_show_literally(visit, label):
    assert label in visit(ag.walkthrough(labelled(label))).locator("section:visible").inner_text()


@browser_test
def test_it_fits_a_phone(visit):
    page = visit(ag.walkthrough(mazur()[0], 0.5))
    page.set_viewport_size({"width": 360, "height": 700})
    for _ in range(34):
        page.keyboard.press("ArrowRight")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


@browser_test
@pytest.mark.parametrize("paper", ["A4", "Letter"])
@pytest.mark.parametrize("seed", range(3))
def test_a_worksheet_prints_on_one_page(visit, seed, paper):
    sheet = ag.practice(seed=seed, size=8)
    for part in (sheet, sheet.key):
        assert len(re.findall(rb"/Type /Page\b", visit(part).pdf(format=paper))) == 1


def notebook_outputs():
    import nbclient
    import nbformat

    cells = ["from autograd import *\nx = Value(3.0)", "walkthrough(x * x)", "walkthrough(x + 1)"]
    cells = [nbformat.v4.new_code_cell(cell) for cell in [*cells, "draw(x * 2)"]]
    notebook = nbclient.execute(nbformat.v4.new_notebook(cells=cells))
    return [output["data"] for cell in notebook.cells for output in cell.outputs]


def test_a_notebook_shows_pages_and_pictures():
    first, second, picture = notebook_outputs()
    assert "x * x" in first["text/html"]
    assert "x + 1" in second["text/html"]
    assert "x * 2" in picture["image/svg+xml"]


@browser_test
def test_two_walkthroughs_share_a_notebook(visit):
    x = ag.Value(3.0)
    page = visit("".join(ag.walkthrough(loss)._repr_html_() for loss in (x * x, x + 1)))
    first, second = page.frames[1:]
    second.click("#next")
    page.keyboard.press("ArrowRight")
    assert (title(first)[0], title(second)[0]) == ("Setup", "Backward")
