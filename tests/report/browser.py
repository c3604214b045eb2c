"""Opens reports in the Chromium on PATH, and notes whatever a page logs, asks or requests."""

import csv
import io
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

QUIET = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
)
SMALL = {"width": 800, "height": 200}  # little to paint, and no chart near enough to load Plotly


@contextmanager
def chromium():
    path = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@contextmanager
def opened(browser, place, **options):
    """Fails on leaving if the page logged anything, opened a dialog or asked for another file."""
    url = place if isinstance(place, str) else place.as_uri()
    page, troubles = browser.new_page(**options), []

    def requested(request):
        if request.url != url.partition("#")[0] and not request.url.startswith(("data:", "blob:")):
            troubles.append(request.url)

    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", troubles.append)
    page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
    page.on("request", requested)
    try:
        page.goto(url)
        page.wait_for_selector("body[data-ready]")
        yield page
    finally:
        page.close()
        assert troubles == []


def draw_all(page):
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.wait_for_selector("[data-chart]:not([data-drawn])", state="detached")


def saved(page, title, kind):
    with page.expect_download() as download:
        page.get_by_label(f"Save {title} as {kind}", exact=True).click()
    return download.value.path()


def saved_rows(page, title):
    fold = page.locator(f'details[aria-label="{title}"]:not([open]) > summary')
    if fold.count():
        fold.click()
    with saved(page, title, "CSV").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def every_csv(page):
    """Taken before they become downloads, of which Chromium drops those that come too fast."""
    texts = page.evaluate(
        """async () => {
            const [blobs, make] = [[], URL.createObjectURL];
            const click = HTMLAnchorElement.prototype.click;
            URL.createObjectURL = (blob) => (blobs.push(blob), make(blob));
            HTMLAnchorElement.prototype.click = () => {};
            const buttons = document.querySelectorAll("button[aria-label$=' as CSV']");
            for (const button of buttons) button.click();
            const texts = await Promise.all(blobs.map((blob) => blob.text()));
            [URL.createObjectURL, HTMLAnchorElement.prototype.click] = [make, click];
            return texts;
        }"""
    )
    assert len(texts) == page.get_by_role("button", name="as CSV").count()
    return [list(csv.reader(io.StringIO(text))) for text in texts]


def answers(page):
    return page.locator(".answer strong").all_text_contents()
