"""The page of `eval --html`, in Chromium. Set CHROMIUM if that is not on the path."""

import json
import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

SALLY = "Sally put the ball in the basket and left. Anne moved the ball to the box."
JUGGLED = "Sally puts her ball in the basket and leaves. Anne juggles it over the box."
MARKUP = "<img src=x onerror=\"document.title='run'\">"
ITEMS = [
    ("fixed", SALLY, "Where will Sally look for the ball?", "basket"),
    ("broken", SALLY, "Where does Sally think the ball is?", "box"),
    ("asked", JUGGLED, "Where is the ball now?", "box"),
    ("odd-question", SALLY, "Where does Sally think the ball is, yodelling aside?", "basket"),
    (MARKUP, MARKUP, MARKUP, "box"),
]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


@pytest.fixture(scope="module")
def browser():
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert chromium, "these tests need Chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def report(browser, command, target):
    """Evaluates two corpora, and opens the page."""
    rows = [
        {"id": name, "story": story, "question": question, "options": ["box", "basket"], "answer": answer}
        for name, story, question, answer in ITEMS
    ]
    corpora = {
        "few.jsonl": [row | {"tags": {"size": "few"}} for row in rows],
        "many.jsonl": [rows[0] | {"id": number, "story": SALLY.replace("Anne", "Tom")} for number in range(120)],
    }
    for name, items in corpora.items():
        Path(name).write_text("".join(json.dumps(item) + "\n" for item in items))
    target.reply = lambda prompt: '{"place": "box"}' if '"place"' in prompt else "A"
    pages, errors = [], []

    def evaluate(with_model=True, **settings):
        model = ["--model", "small", "--base-url", target.url, "--baseline"] if with_model else []
        run = command("eval", *corpora, "--html", "report.html", *model)
        assert run.returncode == 0, run.stderr
        pages.append(page := browser.new_page(**settings))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(Path("report.html").resolve().as_uri())
        expect(page.locator("#count")).to_have_text("125 of 125")
        return page

    yield evaluate
    for page in pages:
        page.close()
    assert not errors


def listed(page):
    return page.locator("#items > details > summary small")


def opened(page, name):
    page.fill("#search", name)
    page.locator("#items > details > summary").first.click()
    return page.locator("#items > details > div")


def test_the_summary_names_what_was_run_and_has_every_table(report):
    page = report()
    expect(page.locator("#about")).to_have_text("Rules: the bundled packs · Model: small · Items: 125 · Errors: 0")
    assert {"corpus", "route", "tag"} <= set(page.locator("#tables th:first-child").all_text_contents())


def test_search_takes_words_of_the_story_in_any_order(report):
    page = report()
    page.fill("#search", "JUGGLES sally")
    expect(listed(page)).to_have_text(["asked"])


def test_filters_list_fixed_and_broken_items_and_follow_back(report):
    page = report()
    page.select_option("#tag", "size=few")
    page.select_option("#versus", "fixed")
    expect(listed(page)).to_have_text(["fixed"])
    page.select_option("#versus", "broken")
    expect(listed(page)).to_have_text(["broken"])
    page.go_back()
    expect(listed(page)).to_have_text(["fixed"])
    expect(page.locator("#versus")).to_have_value("fixed")


def test_an_item_has_its_names_the_bare_models_exchange_and_a_link(report):
    page = report()
    item = opened(page, "broken")
    expect(item).to_contain_text("Id: broken · Corpus: few.jsonl · Route: everyday")
    expect(item.locator("h3:text('bare model') + pre")).to_contain_text("reply: A")
    item.get_by_role("link").click()
    page.reload()
    expect(page.locator("#items > details[open]")).to_contain_text("Id: broken")


def test_unread_text_is_marked_in_a_story_and_in_a_question(report):
    page = report(with_model=False)
    for name, part, word in [("asked", "story", "juggles"), ("odd-question", "question", "aside")]:
        expect(opened(page, name).locator(f".{part} .unread", has_text=word)).to_be_visible()


def test_an_item_that_ask_settled_shows_the_proof_of_its_answer(report):
    item = opened(report(), "asked")
    expect(item).to_contain_text("The rules answer: box")
    expect(item.locator(".proof q", has_text="juggles").first).to_be_attached()


def test_the_plot_without_the_model_does_not_depend_on_one(report):
    alone, with_model = (report(it).locator("#curve polyline").get_attribute("points") for it in [False, True])
    assert alone and alone == with_model


def test_the_grid_marks_false_beliefs_and_steps_fold_and_point(report):
    item = opened(report(), "fixed")
    expect(item.locator(".timeline th")).to_contain_text(["Reality", "Sally"])
    expect(item.locator(".timeline .false")).to_have_text(["basket (false)"])
    expect(item.locator(".story .matched").first).to_contain_text("put the ball")
    words = item.locator(".proof summary q:visible", has_text="put the ball").first
    words.hover()
    assert "".join(item.locator(".pointed").all_text_contents()) == words.text_content()
    item.locator(".proof summary code").first.click()
    expect(item.locator(".proof > details").first).not_to_have_attribute("open", "")


def test_a_narrow_dark_screen_keeps_ids_and_indentation(report):
    page = report(viewport={"width": 390, "height": 800}, color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 24, 29)")
    steps = opened(page, "fixed").locator(".proof code")
    assert steps.nth(1).bounding_box()["x"] != steps.first.bounding_box()["x"]
    name = listed(page).first.bounding_box()
    assert name["width"] > 0 and name["x"] + name["width"] <= 390
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_show_more_moves_the_keyboard_to_the_first_new_item(report):
    page = report()
    page.locator("#more").press("Enter")
    expect(page.locator("#items > details > summary").nth(100)).to_be_focused()


def test_markup_in_an_item_stays_text(report):
    page = report()
    expect(opened(page, "onerror").locator(".story")).to_have_text(MARKUP)
    assert page.locator("img").count() == 0
