import json
import os
import re
import signal
import socket
import subprocess
import time

import pytest
from eth_account import Account
from web3 import HTTPProvider, Web3

from tests.report.browser import answers, chromium, opened
from tests.runs.driving import QUICK_TRAINING, by_window, options, signalbox, summary_of

NODES = ("A", "B", "C")
UNLOCKED = os.environ | {"SIGNALBOX_KEYSTORE_PASSWORD": "open sesame"}


@pytest.fixture
def anvil(foundry, tmp_path):
    log = tmp_path / "anvil.log"
    command = [foundry("anvil"), "--host", "127.0.0.1", "--port", "0"]
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, start_new_session=True) as node,
    ):
        try:
            for _ in range(300):
                if listening := re.search(r"Listening on (\S+)\n", log.read_text()):
                    break
                time.sleep(0.1)
            yield f"http://{listening[1]}"
        finally:
            os.killpg(node.pid, signal.SIGKILL)


@pytest.fixture
def accounts(tmp_path):
    made = {name + use: Account.create() for name in NODES for use in ("", "-ballot")}
    for name, account in made.items():
        keystore = account.encrypt("open sesame", kdf="pbkdf2", iterations=2)
        (tmp_path / f"{name}.json").write_text(json.dumps(keystore))
    return made


def run(url, tmp_path, env=UNLOCKED):
    settings = QUICK_TRAINING | {
        "nodes": dict.fromkeys(NODES),
        "links": ["A-B", "B-C"],
        "timeline": {"windows": 4, "floods": [{"start": 1, "end": 3}]},
        "chain": {"rpc_url": url, "keystores": str(tmp_path)},
    }
    return signalbox("run", "five_node", *options(settings), "--out", tmp_path / "run", env=env)


def test_the_same_contract_decides_on_anvil_with_keys_from_keystores(anvil, accounts, tmp_path):
    web3 = Web3(HTTPProvider(anvil))
    assert "cannot pay for gas" in run(anvil, tmp_path).stderr
    for account in accounts.values():
        web3.provider.make_request("anvil_setBalance", [account.address, hex(10**20)])
    wrong = run(anvil, tmp_path, os.environ | {"SIGNALBOX_KEYSTORE_PASSWORD": "guess"})
    assert wrong.returncode == 2 and "A.json: does not open" in wrong.stderr

    done = run(anvil, tmp_path)
    assert done.returncode == 0, done.stderr
    out = tmp_path / "run"
    assert [w["verdict"] for w in by_window(summary_of(out))] == [
        "clear",
        "attack",
        "attack",
        "clear",
    ]
    assert web3.eth.get_transaction_count(accounts["B-ballot"].address) == 4
    blocks = map(web3.eth.get_block, range(1, web3.eth.block_number + 1))
    receipts = [web3.eth.get_transaction_receipt(t) for b in blocks for t in b.transactions]
    assert max(receipt.effectiveGasPrice for receipt in receipts) <= receipts[0].effectiveGasPrice
    window = json.loads(signalbox("verdicts", out, "--window", 1, "--format", "json").stdout)
    assert [ballot["vote"] for ballot in window["ballots"]] == ["attack"] * 3
    assert signalbox("verify", out).returncode == 0
    stored = b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())
    assert not any(a.key in stored or a.key.hex().encode() in stored for a in accounts.values())
    with chromium() as browser, opened(browser, out / "report.html") as page:
        assert answers(page)[-1] == "External chain"
        shown = page.locator("#window").inner_text()
        assert all(ballot["transaction"] in shown for ballot in window["ballots"])
        assert anvil not in page.content()


def test_a_chain_that_does_not_answer_is_named_without_its_access_key(accounts, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = run(f"http://127.0.0.1:{closed.getsockname()[1]}/secret", tmp_path)
    assert done.returncode == 2 and "127.0.0.1" in done.stderr and "secret" not in done.stderr
    assert not (tmp_path / "run").exists()
