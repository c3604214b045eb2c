import shutil
from xml.etree import ElementTree

import pytest
from PIL import Image

from nodes.traffic.table import SYN, TCP
from orchestrator import api
from orchestrator.files.detect import detect
from orchestrator.folder import RunFolder
from orchestrator.report.answers import answers as answers_of
from orchestrator.results.chain import open_chain
from orchestrator.terminal.result import show_result
from tests.incidents.scenes import VICTIM, packets
from tests.report.browser import SMALL, answers, draw_all, opened, saved, saved_rows
from tests.report.tiling import tiled_page
from tests.runs.driving import SHORT
from tests.sources.building import pcap_of

# Windows 2 to 4 are a network attack, 8 to 10 only suspected, and STA is down in 12 and 13.
EVENTFUL = SHORT | {
    "training.detectors": ["dnn"],
    "training.alone": True,
    "data.episodes": 600,
    "timeline.surges": [{"start": 6, "end": 7, "factor": 2}],
    "faults": [{"crash": "STA", "start": 12, "end": 14}],
    "attackers": [
        {"node": "MT", "does": does} for does in ("flip_signs", "hide_attacks", "equivocate")
    ],
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return api.run(api.load("five_node", EVENTFUL), tmp_path_factory.mktemp("eventful") / "run")


@pytest.fixture(scope="module")
def page(browser, run):
    with opened(browser, run.report, viewport={"width": 1280, "height": 720}) as page:
        yield page


def choose(page, window):
    page.get_by_role("spinbutton").fill(str(window))
    page.keyboard.press("Enter")
    return page.locator("#window").inner_text()


def test_the_first_screen_answers_five_questions_and_names_the_traffic(page, run):
    seconds = run.summary["floods"][0]["seconds_to_verdict"]
    soon = f"1 of 2 floods, in {seconds} s"
    assert answers(page)[:4] == ["Yes", "Network-wide", soon, "Yes, MT"]
    assert "LDAP suspected on MT-SP, windows 8 to 10" in page.locator(".answers").inner_text()
    assert page.locator(".badge").inner_text() == "Generated traffic"
    strip = page.get_by_role("slider").bounding_box()
    assert strip["y"] + strip["height"] < 720


def test_the_cards_say_which_windows_were_missed_and_who_is_in_every_dispute(page, run):
    assert page.locator("nav a").all_text_contents()[-1] == "Conduct"
    scenario, summary = api.load("five_node", EVENTFUL).resolve(), run.summary
    summary["standing"]["MT"]["standing"] = "doubted"
    attack, _, _, cheating, _ = answers_of(scenario, summary, False)
    assert attack.lines[-1] == "3 missed: the same 3 suspected"
    assert cheating.lines[-2].startswith("The scenario sets MT to flip_signs, hide_attacks")
    assert cheating.lines[-1] == "MT is an end of every disputed link (LTA-MT, MT-SP)"
    summary["verdicts"][0] |= {"disputed": ["STA-RTA"], "flooded": {"STA-RTA": ["Syn"]}}
    summary["windows"]["missed"] = 5
    attack, _, _, cheating, _ = answers_of(scenario, summary, False)
    assert attack.lines[-1] == "5 missed: flooded, but clear or suspected"
    assert "disputed" not in " ".join(cheating.lines)


def test_the_terminal_explains_missed_windows_and_the_ensembles_macro_f1(run, capsys):
    show_result(api.load("five_node", EVENTFUL).resolve(), run.summary, run.path)
    said = capsys.readouterr().out
    assert "Missed: a flood" in said and "includes the namer" in said


def test_replicas_that_lag_are_told_from_replicas_that_forked(run):
    scenario, summary = api.load("five_node", EVENTFUL).resolve(), run.summary
    for node in summary["nodes"].values():
        node.update(head="0x01", height=9)
    assert answers_of(scenario, summary, False)[4].answer == "Yes, all 5"
    summary["nodes"]["SP"].update(head="0x02", height=8)
    found = [answers_of(scenario, summary, fork)[4].answer for fork in (False, True)]
    assert found == ["Yes, but some lag", "No, they forked"]


def test_it_follows_a_dark_system(page):
    def paper():
        return page.locator(".strip > svg > rect").first.get_attribute("fill")

    light = paper()
    page.emulate_media(color_scheme="dark")
    page.wait_for_selector("html[data-theme=dark]")
    assert paper() != light
    page.get_by_label("Switch to the light theme").click()
    assert paper() == light


def test_a_click_shows_the_ballots_model_blocks_and_seals_that_the_chain_holds(page, run):
    strip = page.get_by_role("slider")
    tick = strip.locator("text", has_text="9").first.bounding_box()
    page.mouse.click(tick["x"] + tick["width"] / 2 + 8, tick["y"] - 20)
    text = page.locator("#window").text_content()
    assert text.startswith("Window 9 Suspected LDAP") and "two ends of MT-SP disagree" in text
    ballots = run.ballots().query("window == 9")
    for row in ballots.itertuples():
        sign = ">" if row.named else "≤"
        assert (
            f"{row.link}{row.flagged} of {row.total} flagged {sign} threshold {row.threshold}"
            in text
        )
        assert f"block {row.block} · transaction {row.transaction}" in text
    assert len(ballots) == 11 and run.summary["models"][-1]["sha256"] in text
    with open_chain(RunFolder(run.path)) as chain:
        sealed = chain.replica.sealed(int(ballots.block.min()))
        names = [seat.name for seat in sorted(chain.seats, key=lambda seat: seat.account)]
    assert sealed.block.hash.hex() in text
    signers = [n for seal in sealed.seals for n in names if f"Seal of {n}0x{seal.hex()}" in text]
    assert len(set(signers)) == 4 and signers == sorted(signers, key=names.index)
    links = {row["link"]: row for row in saved_rows(page, "Network map")}
    assert (links["MT-SP"]["named_by"], links["MT-SP"]["injected"]) == ("SP", "LDAP")
    assert links["LTA-SP"]["named_by"] == links["LTA-SP"]["injected"] == ""


def test_the_keyboard_alone_walks_and_zooms_the_timeline(page):
    strip, seen = page.get_by_role("slider"), []
    for key in ("Home", "ArrowLeft", "PageDown", "ArrowRight", "End"):
        strip.press(key)
        seen.append(strip.get_attribute("aria-valuetext"))
    assert seen == [
        *["Window 0: Clear"] * 2,
        *("Window 2: Network attack", "Window 3: Network attack", "Window 13: Undecided"),
    ]
    text = page.locator("#window").inner_text()
    assert "STA cast no ballot in time" in text and "STA down" in text
    choose(page, 7)
    strip.press("PageUp")  # past the surge, which changed no verdict
    assert strip.get_attribute("aria-valuenow") == "5"
    strip.press("End")
    strip.press("+")
    assert "0" not in strip.locator("text").all_text_contents()
    strip.press("-")
    assert "0" in strip.locator("text").all_text_contents()


def test_the_ledger_lists_what_the_chain_holds(page, run):
    summary, ballots = run.summary, run.ballots()
    blocks = saved_rows(page, "Blocks")
    assert blocks[-1]["hash"] == summary["nodes"]["SP"]["head"]
    changes = saved_rows(page, "Blocks with round changes")
    assert sum(int(block["round"]) for block in changes) == summary["chain"]["round_changes"] > 0
    assert {row["against"] for row in saved_rows(page, "Evidence")} == {"MT"}
    assert "ModelAccepted" in {row["event"] for row in saved_rows(page, "Other events")}
    listed = [(r["transaction"], r["link"], int(r["flagged"])) for r in saved_rows(page, "Ballots")]
    assert sorted(listed) == sorted(ballots[["transaction", "link", "flagged"]].itertuples(False))
    assert [row["verdict"] for row in saved_rows(page, "Timeline")] == list(run.verdicts().verdict)

    page.get_by_label("Filter Ballots").fill("ldap attack")
    assert [row["window"] for row in saved_rows(page, "Ballots")] == [
        "8",
        "8",
        "9",
        "9",
        "10",
        "10",
    ]
    page.get_by_label("Show window 10").first.click()
    assert page.locator("#window > h3").inner_text().startswith("Window 10")


def test_training_shows_the_poisoner_and_every_figure_saves(page, run):
    draw_all(page)
    last = saved_rows(page, "Quality by round")[-1]
    assert float(last["update_MT"]) > float(last["update_SP"]) > 0
    assert {row["member"] for row in saved_rows(page, "Rejected updates")} == {"MT"}
    alone = {r["model"]: float(r["accuracy"]) for r in saved_rows(page, "Alone against federated")}
    assert alone["SP alone"] == run.summary["alone"]["SP"]["accuracy"]
    assert {row["node"] for row in saved_rows(page, "Adaptive weights")} >= {"MT", "SP"}
    assert saved_rows(page, "ROC")[-1]["recall"] == "1"
    for title, word in (("Timeline", "Suspected"), ("Confusion matrix", "Taken for")):
        assert word in "".join(ElementTree.parse(saved(page, title, "SVG")).getroot().itertext())
        with Image.open(saved(page, title, "PNG")) as picture:
            assert picture.width > 2000 and len(picture.getcolors(10**6)) > 50


def test_it_fits_a_narrow_screen(page):
    page.set_viewport_size({"width": 380, "height": 720})
    page.wait_for_function("() => document.querySelector('.strip > svg').clientWidth < 380")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert {"Syn", "LDAP"} <= set(page.locator(".strip text").all_text_contents())


def test_the_page_is_forbidden_to_fetch_or_to_run_foreign_script(browser, run):
    page = browser.new_page(viewport=SMALL)
    page.goto(run.report.as_uri())
    outcome = page.evaluate(
        """async () => {
            const script = document.createElement("script");
            script.textContent = "window.ran = true";
            document.head.append(script);
            return [window.ran, await fetch("data:,x").then(() => "fetched", () => "refused")];
        }"""
    )
    page.close()
    assert outcome == [None, "refused"]


def test_ten_thousand_windows_stay_under_15_mb_and_each_can_be_opened(browser, run, tmp_path):
    path = tmp_path / "long.html"
    assert path.write_bytes(tiled_page(run.path, 10_000).encode()) < 15e6
    with opened(browser, f"{path.as_uri()}#window=9998", viewport=SMALL) as page:
        assert page.locator("#window > h3").text_content() == "Window 9998 Network attack Syn"
        assert "Every member voted" in choose(page, 7000)


def test_resuming_writes_a_lost_report_and_keeps_one_that_is_there(run, tmp_path):
    copy = shutil.copytree(run.path, tmp_path / "run")
    (copy / "report.html").unlink()
    again = api.run(api.load("five_node", EVENTFUL), copy, resume=True)
    assert again.report.read_bytes() == run.report.read_bytes()
    again.report.write_text("mine")
    assert api.run(api.load("five_node", EVENTFUL), copy, resume=True).report.read_text() == "mine"


def test_detect_explains_an_incident_and_overwrites_nothing(browser, run, tmp_path):
    capture, path = tmp_path / "link.pcap", tmp_path / "found.html"
    capture.write_bytes(pcap_of(packets(900, TCP, 60, flags=SYN)))
    detect(run.path, [capture], None, as_json=True, report=path)
    with opened(browser, path, viewport=SMALL) as page:
        draw_all(page)
        assert answers(page)[:2] == ["Yes", VICTIM]
        assert "450 flagged flows a second" in page.locator(".incident").inner_text()
    with pytest.raises(api.InputError, match=r"found\.html: already exists"):
        detect(run.path, [capture], None, as_json=True, report=path)
