"""What a reader does in a topic's view, in the dashboard and the report alike."""

import csv
import re
from collections import Counter

from playwright.sync_api import expect

PHONE = {"viewport": {"width": 390, "height": 780}, "has_touch": True, "is_mobile": True}
LOS_ANGELES, INDIA = "America/Los_Angeles", "Asia/Kolkata"


def numbers(text):
    return [int(found.replace(",", "")) for found in re.findall(r"\d[\d,]*", text)]


def settled(page, action=None):
    """The head of the list, once it and the themes are drawn. `action` must change the view."""
    if action:
        page.evaluate("document.querySelector('.size')?.replaceChildren()")
        action()
    expect(page.locator(".size")).to_contain_text("tweet")
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    return page.locator(".size").inner_text()


def export(page):
    """The file's name and its rows."""
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return download.value.suggested_filename, list(csv.DictReader(file))


def bar(page, share):
    """A point on the volume chart, so far along it."""
    chart = page.locator("#main .chart[aria-label^='Tweets over time']:visible")
    chart.scroll_into_view_if_needed()
    box = chart.bounding_box()
    return box["x"] + 44 + (box["width"] - 58) * share, box["y"] + 100


def click_a_number(page, chance, searches):
    """One at random. Returns it, or None for a search, and the head of the list that it leads to."""
    view = page.locator(".stack:has(> .with-mentions)")
    unpressed = {kind: view.locator(f"button.{kind}[aria-pressed=false]") for kind in ("theme", "author")}
    kinds = ["bar", "headline", "search", *(kind for kind, found in unpressed.items() if found.count())]
    kind, box, everything = chance.choice(kinds), page.get_by_label("Search"), view.locator(".headline").first
    if kind == "search":
        search = chance.choice([each for each in searches if each != box.input_value()])
        return None, settled(page, lambda: box.fill(search))
    if kind in ("bar", "headline") and re.search("label=|from=|search=|author=|theme=", page.url):
        settled(page, everything.click)
    if kind == "bar":
        page.mouse.move(*(point := bar(page, chance.random())))
        rows = view.locator(".tip .row").all_text_contents()
        counted = sum(numbers(row)[0] for row in rows if re.match("Negative|Neutral|Positive|Not lab", row))
        return counted, settled(page, lambda: page.mouse.click(*point))
    buttons = unpressed.get(kind, view.locator("button.headline:not(:first-child)"))
    button = buttons.nth(chance.randrange(buttons.count()))
    said = button.locator("> .note, .foot").inner_text()
    if kind == "headline" and " of " not in said:  # it shows a change in place of its count
        return numbers(everything.locator(".value").inner_text())[0], settled(page)
    return numbers(said)[0], settled(page, button.click)


def check_random_views(page, chance, count, searches):
    """A number, its list and its export agree, or the page and the file both say that they are a sample.

    Returns how many views were whole, and how many were samples.
    """
    seen = Counter()
    settled(page)
    for _ in range(count):
        clicked, head = click_a_number(page, chance, searches)
        listed, *of = numbers(head)
        name, rows = export(page)
        assert len(rows) == listed, (page.url, head)
        shown = page.locator(".mentions .tweet").evaluate_all(
            "all => all.map(li => JSON.parse(li.dataset.ids).id)"
        )
        assert shown == [row["id"] for row in rows[: len(shown)]] and len(shown) >= min(20, listed)
        if of:
            assert {row["sample"] for row in rows} <= {head.removesuffix(" tweets")} and "-of-" in name
            assert page.locator(".listed .note").inner_text()
        assert clicked in (None, of[0] if len(of) == 1 else listed), (page.url, head)
        seen["sample" if of else "whole"] += 1
    return seen
