"""What a run's report costs to write and to open, as it is and tiled to 10,000 windows.

python -m benchmarks.report RUN
"""

import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path
from statistics import median

from orchestrator.folder import RunFolder
from orchestrator.results.chain import open_chain
from tests.report.browser import chromium, draw_all

LONG = 10_000  # windows
REPEATS = 3


def opening(browser, path):
    """Wall time and the page's CPU time, until it answers clicks and until all is drawn."""
    page = browser.new_page()
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable")
    began = time.perf_counter()

    def spent():
        wall, metrics = time.perf_counter() - began, session.send("Performance.getMetrics")
        return wall, next(m["value"] for m in metrics["metrics"] if m["name"] == "ProcessTime")

    page.goto(path.as_uri())
    page.wait_for_selector("body[data-ready]")
    ready = spent()
    draw_all(page)
    drawn = spent()
    page.close()
    return *ready, *drawn


def main(run):
    import_module("orchestrator.run")  # which a run has loaded by then
    began = time.process_time()
    with open_chain(RunFolder.open(run)) as chain:
        pages = {len(chain.windows): import_module("orchestrator.report.run").run_page(chain)}
    print(f"Making the page, imports included: {time.process_time() - began:.2f} s of CPU")
    pages[LONG] = import_module("tests.report.tiling").tiled_page(run, LONG)
    with tempfile.TemporaryDirectory() as temp, chromium() as browser:
        for windows, page in pages.items():
            path = Path(temp, "report.html")
            size = path.write_bytes(page.encode())
            times = map(median, zip(*(opening(browser, path) for _ in range(REPEATS)), strict=True))
            form = "ready in {:.2f} s ({:.2f} s of CPU), all charts in {:.2f} s ({:.2f} s of CPU)"
            print(f"{windows:,} windows: {size / 1e6:.1f} MB, {form.format(*times)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
