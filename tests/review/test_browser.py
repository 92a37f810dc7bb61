import pytest

import hmmocr

DIE_WHILE_SAVING = """
import os, signal
from hmmocr.formats import review_file
store = review_file._store
def die(database, number, lines, regions):
    database.execute("PRAGMA cache_size = 1")  # so that the half-made change reaches the file
    store(database, number, lines * 200, regions)
    os.kill(os.getpid(), signal.SIGKILL)
review_file._store = die
"""


@pytest.fixture
def visit(browser):
    context, errors = browser.new_context(viewport={"width": 1400, "height": 1100}), []

    def visit(address):
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.set_default_timeout(15_000)
        page.goto(address)
        page.wait_for_selector("#strip .box")
        return page

    yield visit
    context.close()
    assert not errors


def saved(page, action, path="edits"):
    with page.expect_response(f"**/{path}"):
        action()
    page.wait_for_selector("#status:text-matches('Saved|Undone|Not saved')")


def on_screen(page, canvas, x, y):
    program = (
        "(svg, [x, y]) => { const at = new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()); return [at.x, at.y] }"
    )
    return page.eval_on_selector(canvas, program, [x, y])


def drag(page, canvas, start, end):
    page.mouse.move(*on_screen(page, canvas, *start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, canvas, *end), steps=3)
    saved(page, page.mouse.up)


def stored(export):
    return hmmocr.read(f"{export}.review")[0].lines


def test_edit_drag_accept_undo_and_reload(export, scan, start, visit):
    page, right = visit(start(export)[1]), scan[1][2].text
    assert page.input_value("#text").endswith("<img src=x>") and page.locator("#words .doubted").count()
    assert not page.locator("img").count() and page.text_content("#left") == "9 of 9 lines left"
    page.wait_for_selector(f"#alternatives bdi:text-is('{right}')")

    saved(page, lambda: page.fill("#text", right))
    assert stored(export)[2].text == right and not page.locator("#words .doubted").count()
    assert page.locator("#strip .box").count() == len(right.split())

    x0, y0, _, y1 = stored(export)[2].words[0].box
    drag(page, "#strip", (x0, (y0 + y1) / 2), (x0 - 20, (y0 + y1) / 2))
    assert stored(export)[2].words[0].box.x0 == pytest.approx(x0 - 20, abs=1)

    saved(page, lambda: page.press("#text", "Enter"))
    page.wait_for_selector("#left:text('8 of 9')")
    assert (
        stored(export)[2].is_accepted and stored(export)[2].words[0].box.x0 < x0 and page.input_value("#text") != right
    )

    page.reload()
    page.wait_for_selector("#left:text('8 of 9')")
    for _ in range(2):
        saved(page, lambda: page.keyboard.press("Control+z"), "undo")
    assert (stored(export)[2].is_accepted, stored(export)[2].words[0].box.x0, page.input_value("#text")) == (
        False,
        x0,
        right,
    )


def test_the_page_view_moves_splits_joins_deletes_and_adds_lines(export, scan, start, visit):
    page, first = visit(start(export)[1]), scan[1][0]
    (x0, y), (x1, _) = first.baseline
    page.click("#show-page")
    page.click("#page .line[data-id=l1]")
    page.wait_for_selector("#page .selected[data-id=l1]")
    drag(page, "#page", (x0 + 100, y - 8), (x0 + 110, y - 10))
    drag(page, "#page", stored(export)[0].baseline[-1], (x1 + 60, y - 2))
    assert stored(export)[0].baseline == ((x0 + 10, y - 2), (x1 + 60, y - 2))

    page.click("button[data-tool=split]")
    saved(page, lambda: page.mouse.click(*on_screen(page, "#page", stored(export)[0].words[2].box.x0, y - 8)))
    page.click("button[data-tool=select]")
    page.click(f"#page .line[data-id={stored(export)[1].id}]", modifiers=["Shift"])
    assert len(stored(export)) == 10
    saved(page, lambda: page.click("#join"))
    assert stored(export)[0].text == first.text

    saved(page, lambda: page.click("#delete"))
    assert len(stored(export)) == 8
    page.click("button[data-tool=add]")
    drag(page, "#page", (x0 - 5, y), (x1 + 5, y))
    assert stored(export)[0].text == first.text
    page.click("button[data-tool=area]")
    drag(page, "#page", (30, 50), (900, scan[1][1].box.y1 + 10))
    assert [own.region for own in stored(export)[:3]] == ["area1", "area1", "main"]


def test_a_second_tab_cannot_overwrite_the_first(export, start, visit):
    address = start(export)[1]
    first, second = visit(address), visit(address)
    saved(first, lambda: first.fill("#text", "first"))
    saved(second, lambda: second.fill("#text", "second"))
    second.wait_for_selector("#status.failed")
    assert (
        stored(export)[2].text == second.text_content("#words").strip() == "first"
        and second.input_value("#text") == "second"
    )


def test_right_to_left_text_is_shown_so(export, start, visit):
    page = visit(start(export)[1])
    saved(page, lambda: page.fill("#text", "שלום עולם"))
    first, second = (own.bounding_box()["x"] for own in page.locator("#words span").all())
    assert page.get_attribute("#text", "dir") == "rtl" and first > second


def test_a_server_that_is_killed_while_saving_loses_nothing_and_claims_nothing(export, start, visit):
    server, address = start(export)
    page = visit(address)
    saved(page, lambda: page.fill("#text", "safe"))
    server.kill()
    server, address = start(export, before=DIE_WHILE_SAVING)
    page = visit(address)
    page.fill("#text", "lost")
    page.wait_for_selector("#status:text('Not saved')")
    assert server.wait() == -9 and page.input_value("#text") == "lost"
    assert visit(start(export)[1]).input_value("#text") == "safe" and len(stored(export)) == 9
