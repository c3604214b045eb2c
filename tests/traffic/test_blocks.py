import io
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodes.errors import InputError
from nodes.traffic import blocks, sheets
from nodes.traffic.labels import Labels
from nodes.traffic.sample import Sample
from nodes.traffic.scan import scans
from tests.traffic.test_reader import HEADER, row

ODD = [
    *("", " ", " 7 ", "NaN", "NA", "Infinity", "-Infinity", "1e39", "+5", "0x10", "1.234", "1,234"),
    *("2,5", "1 000", '"8"', '"8', "9;9", "Total", "\r\n", "é"),
]


def outcome(path):
    (scan,) = scans(path, None)
    try:
        batches = [
            ({name: column.tolist() for name, column in b.features.items()}, b.labels.tolist())
            for b in scan.batches(scan.features, Labels(), labelled=True)
        ]
    except InputError as error:
        return str(error)
    return batches, scan.flows, scan.damaged_rows, scan.damage


@settings(max_examples=120, derandomize=True, database=None, deadline=None)
@given(
    start=st.sampled_from([0, 2]),
    flaws=st.lists(st.tuples(st.integers(0, 9), st.integers(0, 10), st.sampled_from(ODD))),
)
def test_parsing_straight_into_numbers_changes_no_flow_count_or_message(
    tmp_path_factory, start, flaws
):
    rows = [row(n, "Syn").split(",")[start:] for n in range(10)]
    for line, place, cell in flaws:
        rows[line][place] = cell
    path = tmp_path_factory.mktemp("flawed") / "flows.csv"
    path.write_text("\n".join(map(";".join, [HEADER.split(",")[start:], *rows])), "utf-8")
    with mock.patch.object(sheets, "BATCH_CHARACTERS", 60):
        quick = outcome(path)
        with mock.patch.object(sheets, "typed", return_value=None):
            assert outcome(path) == quick


def test_only_a_flawless_block_is_parsed_straight_into_numbers():
    def typed(rows):
        return blocks.typed(rows, ",", 2, {"size": 0, "label": 1}, {"size"})

    assert typed(b'1.5,"a,b"\n2,07\n').to_pydict() == {"size": [1.5, 2], "label": ["a,b", "07"]}
    assert typed(b"1.5,a\n2\n") is typed(b"5 ms,a\n") is None


def test_blocks_end_with_a_line_and_lose_nothing(monkeypatch):
    monkeypatch.setattr(blocks, "PIECE", 2)
    cut = blocks.cut(io.StringIO("é12\n345\n6\n78"), 5, 100)
    assert [rows.decode() for rows in cut] == ["é12\n345\n", "6\n78"]


def test_the_blocks_before_a_fault_in_the_file_still_arrive_in_order():
    def failing():
        yield from (b"1", b"22", b"333")
        raise EOFError

    arrived = []
    with pytest.raises(EOFError):
        for _, size in blocks.parsed_ahead(failing(), len):
            arrived.append(size)
    assert arrived == [1, 2, 3]


def test_a_sample_is_each_familys_lowest_lots_however_the_flows_arrive():
    labels = np.random.default_rng(0).choice(3, 5000, p=[0.9, 0.097, 0.003])
    sample = Sample(40, np.random.default_rng(1))
    for rows in np.array_split(np.arange(5000), 70):
        sample.add({"row": rows}, labels[rows])
    by_lot = np.argsort(np.random.default_rng(1).random(5000))
    lowest = np.concatenate([by_lot[labels[by_lot] == label][:40] for label in range(3)])
    assert sample.drawn()[0]["row"].tolist() == sorted(lowest)
