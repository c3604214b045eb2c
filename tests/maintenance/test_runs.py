import csv
import io
import json
import random
import shutil
import subprocess
import sys

import pytest
from typer.testing import CliRunner
from web3 import HTTPProvider, Web3

from contracts import maintenance
from contracts.maintenance import Signature, TeamPayment
from contracts.sender import Sender
from nodes.errors import InputError
from orchestrator.cli import app
from orchestrator.folder import RunFolder
from orchestrator.keyring import PASSWORD, keys_of
from orchestrator.maintenance.records import record_rows
from orchestrator.maintenance.schedule import schedule
from orchestrator.results.chain import open_chain
from orchestrator.results.conduct import refusals
from orchestrator.terminal.result import show_result
from tests.maintenance.test_operations import SAMPLE, planned
from tests.runs.conftest import foundry  # noqa: F401
from tests.runs.driving import ROOT, heads, scenario_of, simulate, summary_of
from tests.runs.test_external_chain import anvil  # noqa: F401
from tests.runs.test_resume import Doomed, Killed
from tests.runs.test_verify import problems, tamper

SHIPPED = "maintenance_under_attack"
QUICK = {"training.rounds": 1, "training.detectors": ["svm"], "data.episodes": 150}
ATTACKED = QUICK | {"maintenance.count": 70, "timeline.windows": 12}
OWN = QUICK | {"maintenance.operations": str(SAMPLE), "timeline": {"windows": 2}}


@pytest.fixture(scope="module")
def attacked(tmp_path_factory):
    out = tmp_path_factory.mktemp("attacked") / "run"
    simulate(out, ATTACKED, SHIPPED)
    return out


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    out = tmp_path_factory.mktemp("own") / "run"
    simulate(out, OWN)
    return out


def shown(*arguments):
    return CliRunner().invoke(app, ["maintenance", *map(str, arguments)], catch_exceptions=False)


def as_json(*arguments):
    return json.loads(shown(*arguments, "--format", "json").stdout)


def test_under_a_flood_and_a_byzantine_validator_each_operation_lands_once(attacked, capsys):
    summary = summary_of(attacked)
    for run in (summary["operations"], summary["operations"]["without_attack"]):
        assert [run[key] for key in ("planned", "once", "missing", "unplanned")] == [70, 70, 0, 0]
        assert 0 < run["delay"]["mean"] < run["delay"]["max"] < 10
    assert all(summary["maintenance"]["records"].values())
    assert len(heads(summary)) == 1 and summary["ballots"]["late"] == 0
    assert len(summary["attempts"]) == 5 and summary["chain"]["round_changes"]
    for reason in ("does not bear its sender's signature", "WrongRole", "ConflictProven"):
        assert any(line.startswith("SP") and reason in line for line in refusals(summary))
    standings = [entry["standing"] for entry in summary["standing"].values()]
    assert standings == ["good"] * 4 + ["cheated"]
    assert not (attacked / "without-attack").exists() and problems(attacked) == []
    show_result(scenario_of(ATTACKED, SHIPPED), summary, attacked)
    assert "Without it" in capsys.readouterr().out


def test_changing_one_stored_record_on_one_node_makes_verify_name_the_node_and_block(own, tmp_path):
    (job,) = as_json(own, "--show", "records", "--vehicle", "124")
    where = f"WHERE hash = x'{job['transaction'][2:]}'"
    for column in ("raw", "receipt"):
        run = shutil.copytree(own, tmp_path / column)
        vehicle = f"instr({column}, CAST('124' AS BLOB))"
        tamper(run, "STA", f"UPDATE transactions SET {column} = flip({column}, {vehicle}) {where}")
        (problem,) = problems(run)
        assert problem.startswith(f"Node STA, block {job['block']}: ")
    done = shown(run)  # which reads STA's receipts
    assert done.exit_code == 1 and "MT's complete_job J-2 does not hold" in done.stderr


def test_the_views_of_a_users_operations_are_what_one_works_out_by_hand(own):
    views = as_json(own)
    assert [(o["id"], o["state"]) for o in views["orders"]] == [("O-2", "ordered")]
    assert [(m["id"], m["minutes_late"]) for m in views["missed"]] == [("O-1", 9735), ("J-2", 140)]
    stock = [(s["part"], s["held"], s["on_order"]) for s in views["stock"]]
    assert stock == [("oil filter", 1, 0), ("tyre", 2, 12)]
    jobs, orders = [2, 1, 45250, 45250], [2, 1, 308400, 0]
    assert [list(row.values()) for row in views["totals"]] == [
        ["team", "MT", *jobs, *orders],
        ["local", "LTA", *jobs, *[None] * 4],
        ["regional", "RTA", *jobs, *[None] * 4],
        ["state", "STA", *jobs, *orders],
    ]
    (job,) = as_json(own, "--vehicle", "123")
    assert (job["parts"], job["paid"]) == ({"tyre": 4}, "2026-03-31 12:00:00")
    assert "Missed service levels" in shown(own).stdout
    with pytest.raises(InputError, match="none of that name"):
        shown(own, "--vehicle", "999")


@pytest.mark.parametrize(
    ("member", "readable"),
    [("STA", "AOJJ"), ("RTA", "AOJJ"), ("MT", "AOJJ"), ("LTA", "AJJ"), ("SP", "O")],
)
def test_descriptions_open_for_the_two_parties_and_the_higher_authorities(own, member, readable):
    rows = as_json(own, "--show", "records", "--as", member)
    assert sorted(row["id"][0] for row in rows if row["description"]) == sorted(readable)


def test_no_file_of_a_run_holds_a_description(own):
    stored = b"".join(path.read_bytes() for path in own.rglob("*") if path.is_file())
    assert b"oil filter" in stored and b"Changed tyres" not in stored and b"M-17" not in stored


def test_the_csv_keeps_text_as_text_and_can_be_read_again(own, tmp_path):
    text = shown(own, "--format", "csv", "--as", "STA").stdout
    assert "'=1+1 brakes" in [row["description"] for row in csv.DictReader(io.StringIO(text))]
    (again := tmp_path / "again.csv").write_text(text)
    first, second = (planned({"maintenance.operations": str(path)}) for path in (SAMPLE, again))
    assert {each.record for _, each in first} == {each.record for _, each in second}


def test_the_same_seed_gives_the_same_head_and_a_changed_file_is_another_run(own, tmp_path):
    copy = shutil.copy(SAMPLE, tmp_path / "moved.csv")
    settings = OWN | {"maintenance.operations": str(copy)}
    assert heads(simulate(tmp_path / "run", settings)) == heads(summary_of(own))
    copy.write_text(copy.read_text().replace("Spring", "Summer"))
    with pytest.raises(InputError, match=r"different settings\.maintenance\.operations"):
        simulate(tmp_path / "run", settings)


def test_deaths_and_a_crashed_team_repeat_no_operation_and_no_w(tmp_path):
    settings = QUICK | {
        "maintenance.count": 40,
        "timeline": {"windows": 12},
        "faults": [{"crash": "MT", "start": 3, "end": 6}],
    }
    moments, deaths = random.Random(1), 0
    while not (tmp_path / "summary.json").exists():
        try:
            simulate(tmp_path, settings, hosts=Doomed(moments.randint(60, 200)))
        except Killed:
            deaths += 1
    summary = summary_of(tmp_path)
    assert deaths >= 5 and summary["operations"]["once"] == 40 and summary["reverted"] == []
    with open_chain(RunFolder(tmp_path)) as chain:
        assert len({(entry.author, entry.signature.serial) for entry in chain.records}) == 40


def test_regions_follow_the_links_and_a_backlog_lands_after_the_timeline(tmp_path):
    roles = {"S": "state_authority", "North": "regional_authority", "South": "regional_authority"}
    roles |= {"A": "local_authority", "B": "local_authority"}
    roles |= {"T": "maintenance_team", "P": "supplier"}
    settings = QUICK | {
        "nodes": {name: {"role": role, "validator": name == "S"} for name, role in roles.items()},
        "links": ["South-A", "North-B"],
        "maintenance": {"count": 30, "vehicles": 3},
        "timeline": {"windows": 1},
    }
    assert simulate(tmp_path, settings)["operations"]["once"] == 30
    plan = [operation for _, operation in schedule(scenario_of(settings))]
    jobs = [each.other for each in plan if each.record.operation == "complete_job"]
    a, b = jobs.count("A"), jobs.count("B")
    totals = {row["name"]: row["jobs"] for row in as_json(tmp_path, "--show", "totals")}
    assert a != b and totals == {"T": a + b, "A": a, "B": b, "North": b, "South": a, "S": a + b}


def test_on_anvil_the_records_land_and_only_the_readers_find_a_bad_signature(
    anvil,  # noqa: F811
    tmp_path,
    monkeypatch,
):
    web3 = Web3(HTTPProvider(anvil))
    for name in (node + use for node in scenario_of({}).nodes for use in ("", "-ballot")):
        account = web3.eth.account.create()
        keystore = account.encrypt("secret", kdf="pbkdf2", iterations=2)
        (tmp_path / f"{name}.json").write_text(json.dumps(keystore))
        web3.provider.make_request("anvil_setBalance", [account.address, hex(10**20)])
    monkeypatch.setenv(PASSWORD, "secret")
    settings, out = (
        OWN | {"chain": {"rpc_url": anvil, "keystores": str(tmp_path)}},
        tmp_path / "run",
    )
    assert simulate(out, settings)["operations"]["once"] == 8 and problems(out) == []
    assert as_json(out, "--vehicle", "123", "--as", "RTA")[0]["mechanic"] == "M-17"

    with open_chain(RunFolder(out)) as chain:
        sender = Sender(chain.deployment, keys_of(scenario_of(settings))["LTA"].account)
        unsigned = TeamPayment("J-2", 2**31, 45250), Signature(99, bytes(144))
        sent = maintenance.write(sender, chain.maintenance, *unsigned)
        assert web3.eth.wait_for_transaction_receipt(sent)["status"]
        assert [row["signature"] for row in record_rows(chain)] == ["good"] * 8 + ["bad"]
    assert "LTA's pay_team J-2 does not hold" in problems(out)[0]
    assert shown(out).exit_code == 1


def test_a_run_without_the_section_never_loads_the_pairing_library():
    code = "import sys, orchestrator.run, orchestrator.verify; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT)
    assert b"orchestrator.simulation.node" in loaded and b"arkworks" not in loaded
