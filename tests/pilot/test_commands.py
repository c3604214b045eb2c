"""Keys, deployment, membership and settings, as a user meets them."""

import json
import re
import subprocess

import pytest
import yaml
from eth_account import Account

from nodes.errors import InputError
from orchestrator.pilot import chain
from orchestrator.pilot.home import Home
from tests.pilot import consortium
from tests.pilot.consortium import SECRETS, command, configure, enrol
from tests.runs.driving import ROOT

CHAIN = f"chain: {{rpc_url: 'http://127.0.0.1:1', contract: 0x{'1' * 40}}}\n"


@pytest.fixture(scope="module")
def founded(anvil, tmp_path_factory):
    root = tmp_path_factory.mktemp("founded")
    with consortium.anvil(anvil, root) as url:
        yield root, url, consortium.found(root, url)


def test_keys_are_private_standard_keystores_and_are_never_overwritten(tmp_path):
    printed = yaml.load(command("keys", tmp_path / "A"), yaml.BaseLoader)
    files = {use: tmp_path / "A" / f"{use}.json" for use in printed}
    before = [file.read_text() for file in files.values()]
    for use, file in files.items():
        key = Account.decrypt(file.read_text(), *SECRETS.values())
        assert Account.from_key(key).address == printed[use] and key.hex() not in file.read_text()
        assert file.stat().st_mode & 0o777 == 0o600
    with pytest.raises(InputError, match="never overwritten"):
        command("keys", tmp_path / "A")
    assert before == [file.read_text() for file in files.values()]


def test_a_majority_seats_a_member_and_changes_the_links(founded, monkeypatch):
    monkeypatch.setattr(chain, "BLOCKS_PER_QUERY", 2)
    root, url, contract = founded
    new = enrol(root / "MT", url)
    configure(root / "MT", chain={"rpc_url": url, "contract": contract})

    def state():
        return json.loads(
            command("members", "list", "--rpc-url", url, "--contract", contract, "--json")
        )

    def enact(*change, voters):
        id = command("members", "propose", change[0], root / "STA", *change[1:]).split()[-1]
        assert [(p["id"], p["approved_by"]) for p in state()["proposals"]] == [(id, ["STA"])]
        with pytest.raises(InputError, match="already approved"):
            command("members", "vote", root / "STA", id)
        said = [command("members", "vote", root / name, id).split(":")[0] for name in voters]
        assert said == ["Approved"] * (len(voters) - 1) + ["Enacted"]

    with pytest.raises(InputError, match="is no member's account"):
        command("members", "propose", "remove-member", root / "MT", "STA")
    seat = "--account", new["account"], "--voter", new["voter"]
    with pytest.raises(InputError, match="name in use"):
        command("members", "propose", "add-member", root / "STA", "RTA", *seat)
    enact("add-member", "MT", *seat, "--role", "supplier", voters=["RTA"])
    enact("add-link", "MT-depot", "--outside", voters=["MT", "LTA"])
    enact("remove-link", "RTA-STA", voters=["MT", "LTA"])
    enact("set-validator", "MT", "--no-validator", voters=["MT", "LTA"])
    enact("remove-member", "LTA", voters=["MT", "RTA"])
    assert [(m["name"], m["validator"]) for m in state()["members"]] == [
        ("STA", True),
        ("RTA", True),
        ("MT", False),
    ]
    assert "MT-depot" in state()["links"] and "STA-RTA" not in state()["links"]
    assert new["voter"] in command("members", "list", root / "MT")


def test_deploy_names_the_line_of_a_repeated_address_and_of_an_unknown_end(founded):
    root, url, _ = founded
    sound = yaml.safe_load((root / "consortium.yaml").read_text())
    twice = sound["members"] | {"LTA": sound["members"]["STA"] | {}}
    for change, message in (
        ({"members": twice}, "members.LTA.account: is also STA's account"),
        ({"links": ["STA-RAT"]}, "links.0: STA-RAT leads to 'RAT', which is neither in `members`"),
    ):
        (root / "wrong.yaml").write_text(yaml.safe_dump(sound | change, sort_keys=False))
        with pytest.raises(InputError, match=rf"wrong.yaml, line \d+: {message}"):
            command("deploy", root / "wrong.yaml", root / "STA", "--rpc-url", url)


def test_deploy_blames_the_place_that_a_dead_url_came_from(founded, monkeypatch):
    deploy = "deploy", founded[0] / "consortium.yaml", founded[0] / "STA"
    with consortium.server(lambda _: None) as url:
        monkeypatch.setenv("SIGNALBOX_RPC_URL", url)
        with pytest.raises(InputError, match=r"^\$SIGNALBOX_RPC_URL: "):
            command(*deploy)
        with pytest.raises(InputError, match=r"^--rpc-url: "):
            command(*deploy, "--rpc-url", f"{url}/other")


def test_the_guides_settings_give_both_ends_of_a_link_the_same_prefix(tmp_path):
    script = re.search(r"```sh\n(site\(\).*?)```", (ROOT / "docs/pilot.md").read_text(), re.S)[1]
    start = f"mkdir STA RTA LTA; SIGNALBOX_RPC_URL=http://127.0.0.1:1 contract=0x{'1' * 40}\n"
    subprocess.run(["sh", "-ec", start + script], cwd=tmp_path, check=True)
    links = {name: Home(tmp_path / name).site.links for name in consortium.NAMES}
    ends = [[links[end][link] for end in link.split("-")] for link in consortium.LINKS]
    assert all(one == other for one, other in ends)
    assert len({str(one) for one, _ in ends}) == 3


def test_verdicts_says_when_there_is_no_contract_at_an_address(founded):
    with pytest.raises(InputError, match="no Signalbox contract"):
        command("verdicts", "--rpc-url", founded[1], "--contract", "0x" + "1" * 40)


@pytest.mark.parametrize("reply", [b"<html>Back soon</html>", b"\xff", None])
def test_a_proxy_that_answers_in_a_nodes_place_is_an_outage(reply):
    with consortium.server(lambda _: reply) as url, pytest.raises(chain.Outage, match="is up"):
        command("members", "list", "--rpc-url", url, "--contract", "0x" + "1" * 40)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("listen: 2055", "site.yaml: give either `chain`, or `model`"),
        (CHAIN + "listen: 0.0.0.0:2055", "list the routers in `exporters`"),
        (CHAIN + "listen: 70000", "line 2: listen: 70000 is no address"),
        (CHAIN + "exporters: 10.0.0.300", "line 2: exporters: '10.0.0.300' does not appear"),
        (CHAIN + "links: {A-B: {interface: 3}}", "Did you mean interfaces?"),
        (CHAIN + "links: {A-B: {exporters: 10.0.0.1}}", "10.0.0.1/32 is not allowed"),
        (CHAIN + "training: {split: iid}", "training.split is for simulations"),
        (CHAIN + "webhook: hooks.example/secret", "line 2: webhook: write a URL"),
    ],
)
def test_a_mistake_in_the_settings_is_named_without_any_secret(tmp_path, text, message):
    (tmp_path / "site.yaml").write_text(text)
    with pytest.raises(InputError, match=re.escape(message)) as raised:
        Home(tmp_path)
    assert "/secret" not in str(raised.value)
