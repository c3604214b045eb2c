import pytest

from orchestrator import api
from orchestrator.files.detect import detect
from tests.files.tables import rows, write
from tests.report.browser import SMALL, draw_all, every_csv, opened, saved_rows

# `=1+1` has no letter, and so counts as no label.
SCRIPT, FORMULA, LINK = "<script>alert(1)</script>", "=A1+1", "<a href='#x'>link</a>"
OPERATIONS = f"""operation,id,agreement,vehicle,started,time,amount,frequency_days,service_minutes,description
create_agreement,=1+1,,,,,45250,30,240,a secret
complete_job,J-1,=1+1,{SCRIPT},2026-03-14 09:30:00,2026-03-14 10:00:00,,,,a secret
"""  # noqa: E501


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    attacks = rows(SCRIPT, 200), rows(FORMULA, 250), rows(LINK, 300)
    data = write(folder / "<img src=x>.csv", rows("BENIGN", 900), *attacks)
    (folder / "operations.csv").write_text(OPERATIONS)
    settings = {
        "training": {"rounds": 3, "split": "iid", "detectors": ["svm"], "alone": True},
        "timeline": {"windows": 2, "floods": [{"family": SCRIPT, "start": 1}]},
        "maintenance": {"operations": str(folder / "operations.csv"), "compare": False},
    }
    api.run(api.load("five_node", settings, data=data), folder / "<b>run")
    return folder


def assert_all_is_text(page):
    draw_all(page)
    page.locator("details.card").evaluate_all("folds => folds.forEach(f => f.open = true)")
    page.wait_for_selector("details.card:not(:has(table), :has-text('none'))", state="detached")
    assert page.locator("main script, main img, svg a, h1 b").count() == 0
    assert {SCRIPT, FORMULA, LINK} <= set(page.locator("[data-chart] text").all_text_contents())
    cells = {cell for table in every_csv(page) for row in table for cell in row}
    assert {SCRIPT, f"'{FORMULA}"} <= cells
    assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]


@pytest.mark.parametrize("name", [SCRIPT, "=1+1"])
def test_a_node_cannot_be_named_in_markup_or_as_a_formula(name):
    with pytest.raises(api.InputError, match="should be a letter"):
        api.load("five_node", {"nodes": {name: {}, "B": {}}})


def test_labels_records_and_file_names_stay_text_in_the_page_and_every_csv(browser, folder):
    run = api.open_run(folder / "<b>run")
    with opened(browser, run.report, viewport=SMALL) as page:
        assert_all_is_text(page)
        assert page.locator(".badge").inner_text() == "Real traffic"
        assert f"{SCRIPT} on all links" in page.locator("#window").inner_text()
        agreement, job = saved_rows(page, "Maintenance records")
        assert (agreement["id"], job["vehicle"]) == ("'=1+1", SCRIPT)
        text = page.locator("main").inner_text()
        assert "a secret" not in text and str(folder) not in text


def test_they_stay_text_in_the_report_of_detect(browser, folder):
    report = folder / "found.html"
    detect(folder / "<b>run", [folder / "<img src=x>.csv"], None, as_json=True, report=report)
    with opened(browser, report, viewport=SMALL) as page:
        assert_all_is_text(page)
