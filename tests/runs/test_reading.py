import csv
import io
import json
import re
import subprocess

import pytest
import requests
from web3 import HTTPProvider, Web3

from orchestrator.terminal.console import write_csv
from tests.report.browser import answers, chromium, opened
from tests.runs.driving import COMMAND, ROOT, heads, signalbox, summary_of

VERDICT = "verdict(uint32)((uint8,bool,uint256,uint256,uint256,uint256))"


def test_verdicts_come_from_the_chain_and_not_from_the_summary(copied_run):
    (copied_run / "summary.json").unlink()
    rows = list(
        csv.DictReader(io.StringIO(signalbox("verdicts", copied_run, "--format", "csv").stdout))
    )
    assert [row["scope"] for row in rows] == [""] * 2 + ["network"] * 3 + [""] * 3 + [
        "link"
    ] * 3 + [""] * 3


def test_one_window_shows_who_voted_what_on_which_counts_and_model(short_run):
    window = json.loads(signalbox("verdicts", short_run, "--window", 9, "--format", "json").stdout)
    assert (window["verdict"], window["links"]) == ("attack", ["MT-SP"])
    ballots = {ballot["member"]: ballot for ballot in window["ballots"]}
    assert [name for name in ballots if ballots[name]["vote"] == "attack"] == ["MT", "SP"]
    (named,) = [count for count in ballots["SP"]["counts"] if count["named"]]
    assert named["link"] == "MT-SP" and named["total"] >= named["flagged"] > named["threshold"]
    assert {ballot["model_round"] for ballot in ballots.values()} == {8}
    assert re.search(
        rf"SP +attack +LDAP +MT-SP +{named['flagged']} ",
        signalbox("verdicts", short_run, "--window", 9).stdout,
    )


def test_a_window_or_folder_that_is_not_there_is_bad_input(short_run, tmp_path):
    late, empty = signalbox("verdicts", short_run, "--window", 14), signalbox("verify", tmp_path)
    assert (late.returncode, empty.returncode) == (2, 2)
    assert "windows 0 to 13" in late.stderr and "holds no run" in empty.stderr


def test_text_from_a_ballot_stays_text_in_a_spreadsheet():
    text = io.StringIO()
    write_csv(text, ["family", "loss"], [{"family": "=1+1\x1b", "loss": -1}])
    assert text.getvalue() == "family,loss\n'=1+1\\x1b,-1\n"


@pytest.fixture(scope="module")
def served(short_run):
    command = [*COMMAND, "serve", short_run, "--port", "0"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            yield url, re.search(r"0x\w{40}", server.stdout.readline())[0]
        finally:
            server.terminate()


def test_stock_web3_reads_a_verdict_and_its_events(served, short_run):
    url, address = served
    web3 = Web3(HTTPProvider(url))
    contract = web3.eth.contract(address, abi=(short_run / "abi/Signalbox.json").read_text())
    assert contract.functions.verdict(9).call()[:3] == (3, True, 0b11000)
    events = contract.events.AttackConfirmed.get_logs(from_block=0)
    assert {event.args.window for event in events} == {2, 3, 4, 8, 9, 10}
    assert {web3.eth.get_block("latest").hash.to_0x_hex()} == heads(summary_of(short_run))


def test_the_same_address_shows_the_report_and_no_other_file(served):
    url, _ = served
    assert requests.get(f"{url}/summary.json").status_code == 404
    with chromium() as browser, opened(browser, f"{url}/") as page:
        assert answers(page) == ["Yes", "Network-wide and MT-SP", "In 1 s", "No", "Yes, all 5"]


def test_cast_reads_a_verdict_a_block_a_transaction_and_logs(served, foundry):
    url, address = served

    def cast(*arguments):
        command = [foundry("cast"), *arguments, "--rpc-url", url]
        return subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=60
        ).stdout

    assert cast("call", address, VERDICT, "9").strip() == "(3, true, 24, 0, 16, 0)"
    transaction = json.loads(cast("block", "5", "--json"))["transactions"][0]
    assert json.loads(cast("tx", transaction, "--json"))["to"] == address.lower()
    assert json.loads(cast("receipt", transaction, "--json"))["status"] == "0x1"
    event = "AttackConfirmed(uint32 indexed,uint8,uint256)"
    assert len(json.loads(cast("logs", "--from-block", "0", event, "9", "--json"))) == 1


def test_the_endpoint_refuses_writes_foreign_names_and_junk(served):
    url, _ = served
    write = {"jsonrpc": "2.0", "id": 1, "method": "eth_sendRawTransaction", "params": ["0x00"]}
    assert "read-only" in requests.post(url, json=[write]).json()[0]["error"]["message"]
    assert requests.post(url, json=write, headers={"Host": "example.org"}).status_code == 403
    assert requests.post(url, data=b"[" * 100_000).json()["error"]["code"] == -32700
