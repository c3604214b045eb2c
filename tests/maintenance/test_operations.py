import re
from pathlib import Path

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from contracts.maintenance import Agreement, Delivery, Job, Line, Order
from nodes.errors import InputError
from nodes.maintenance.envelope import Notes
from orchestrator.maintenance import cells
from orchestrator.maintenance.books import Unsound
from orchestrator.maintenance.schedule import schedule
from orchestrator.scenario.file import ScenarioFile
from orchestrator.scenario.vetting import vet

SAMPLE = Path(__file__).with_name("operations.csv")
TEXT = SAMPLE.read_text()
HALF_PAST_NINE = 1_773_480_600  # on 14 March 2026


def planned(settings):
    return schedule(vet(ScenarioFile.read(Path("five_node")).set(settings)))


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("sheet") / "mine.csv"

    def read(text):
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return [operation for _, operation in planned({"maintenance.operations": str(path)})]

    return read


def test_parties_are_filled_in_and_a_job_waits_for_the_delivery_of_its_parts(read):
    agreement, _, delivery, job, *_ = read(TEXT)
    assert agreement.record == Agreement("A-1", "MT", 45250, 30, 240)
    assert (agreement.author, delivery.author, job.author, job.other) == ("LTA", "SP", "MT", "LTA")
    times = HALF_PAST_NINE, HALF_PAST_NINE + 1800
    assert job.record == Job("J-1", "A-1", "123", *times, (Line("tyre", 4),))
    assert (job.notes, job.needs) == (Notes("Changed tyres", "M-17"), (agreement, delivery))


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeffFleet, March\r\n\r\n" + TEXT.replace("\n", "\r\n,,,\r\n"),
        re.sub(r",(?! depot)", "\t", TEXT),
        TEXT.replace("frequency_days", " Frequency Days").replace("pay_team", "Pay Team"),
        TEXT.replace("45250", '"45,250.00"').replace("308400", "308 400"),
        re.sub(r"2026-(\d\d)-(\d\d)", r"\2.\1.2026", TEXT),
        re.sub(r"2026-0(\d)-0?(\d+)", r"\1/\2/2026", TEXT).replace("14:20:00", "2:20 PM"),
        TEXT.replace("2026-03-14 09:30:00", "2026-03-14T10:30+01:00").replace("tyre: 4", "Tyre:4"),
        TEXT.replace("2026-03-14", "14 Mar 2026").replace(",123,", ",123.0,"),
    ],
)
def test_a_file_as_users_save_it_gives_the_same_operations(read, saved):
    assert read(saved) == read(TEXT)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("pay_team,J-1", "pay_tem,J-1", "line 8: 'pay_tem' is no operation. Did you mean pay_team"),
        ("pay_team,J-1", "pay_supplier,O-1", "line 8: order 'O-1' is paid already"),
        ("deliver_order", "pay_supplier", "line 4: order 'O-1' is not delivered by this row"),
        ("pay_team,J-1", "pay_team,J-9", "line 8: there is no job 'J-9'"),
        ("00,,45250", "00,,45251", "line 8: `amount` is 45251, but 45250 is owed"),
        ("00,,45250", "00,,452.50", "line 8: `amount` is '452.50'.* whole number.* minor units"),
        ("00,,45250", "00,,45.000", "line 8: .* decimals or a thousands separator"),
        ("tyre: 4", "tyre: 9", "line 5: the job uses 9 of 'tyre', and MT holds 8"),
        ("tyre: 4", "tire: 4", "line 5: the job uses 4 of 'tire', .* Did you mean tyre"),
        ("tyre: 4", "four tyres", "line 5: `parts` is 'four tyres', and should list"),
        ("14 10:00", "14 09:00", "line 5: `time` is before `started`"),
        ("2026-03-14 10:00", "30.02.2026 10:00", "line 5: `time` is '30.02.2026 10:00:00'"),
        ("2026-03-14 10:00", "03/04/2026 10:00", "do not tell the day from the month"),
        ("A-1,123", "A-1,", "line 5: this row needs `vehicle`"),
        ("A-1,123", "A-1," + "ü" * 17, "line 5: `vehicle` .* 32 bytes"),
        ("Changed tyres", "Changed tyres, wipers", "line 5: has more cells than the header"),
        ("Changed tyres", '"Changed tyres', "line 5: is not CSV"),
        ("Changed tyres", "x" * 4001, "line 5: `description` is over 4,000 bytes"),
        ("45250,,,,,,\n", "45250,,,,,,thanks\n", "line 8: pay_team keeps no `description`"),
        (",parts,", ",part,", "line 1: the column `part` is not known. Did you mean parts"),
        ("mechanic", "by", "line 5: `by` is 'M-17', which is no maintenance team"),
        ("operation,", "kind,", "has no header with `operation` and `id`"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_row_is_named_with_its_mend(read, old, new, message):
    with pytest.raises(InputError, match=f"mine.csv.*{message}"):
        read(TEXT.replace(old, new))


def test_lines_are_counted_through_a_description_of_several_and_other_encodings_refused(read):
    with pytest.raises(InputError, match="line 10: there is no job"):
        read(TEXT.replace("Spring stock", '"Spring\n\nstock"').replace("team,J-1", "team,J-9"))
    with pytest.raises(InputError, match="UTF-8"):
        read(TEXT.encode("cp1252"))


@seed(2)
@settings(max_examples=120, deadline=None, database=None)
@given(st.integers(0, len(TEXT)), st.integers(0, 12), st.text('09,.:;/-"\n\0 T٣é', max_size=4))
def test_any_slip_is_read_or_named_and_never_crashes(read, at, cut, typed):
    try:
        assert read(TEXT[:at] + typed + TEXT[at + cut :])
    except InputError as error:
        assert "mine.csv" in str(error)


def test_large_amounts_are_exact():
    assert cells.whole("999999999999999999", 10**18) == 10**18 - 1
    for cell in ("1e3", "-5", "12,34", "1.234,567"):
        with pytest.raises(Unsound):
            cells.whole(cell, 10**18)


def test_in_a_generated_fleet_low_stock_and_nothing_else_leads_to_an_order():
    plan = planned({"maintenance": {"count": 600, "start": 10, "end": 70}})
    assert (len(plan), plan[0][0], plan[-1][0]) == (600, 10, 69)
    held, orders, coming = 40, {}, False
    for _, operation in plan:
        record = operation.record
        tyres = dict(getattr(record, "parts", ())).get("tyre", 0)
        assert (isinstance(record, Order) and tyres > 0) == (held <= 20 and not coming)
        if isinstance(record, Order) and tyres:
            orders[record.id], coming = tyres, True
        elif isinstance(record, Delivery) and record.id in orders:
            held, coming = held + orders[record.id], False
        elif isinstance(record, Job):
            held -= tyres
    assert len(orders) > 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"maintenance": {}, "nodes.STA.role": "supplier"}, "role: state_authority"),
        ({"maintenance.start": 120}, "maintenance.start: the last window is 119"),
        ({"maintenance.cuont": 5}, "Did you mean count"),
        ({"maintenance": {"operations": "a.csv", "count": 5}}, "count shapes a generated fleet"),
        ({"maintenance.operations": "nowhere.csv"}, "nowhere.csv: cannot be read"),
        ({"attackers": [{"node": "SP", "does": "forge_record"}]}, "needs records to attack"),
    ],
)
def test_a_section_that_cannot_run_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        planned(settings)
