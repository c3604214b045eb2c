import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodes.errors import InputError
from nodes.traffic import cic
from nodes.traffic.aliases import column_name
from nodes.traffic.families import family_name
from nodes.traffic.numbers import UNREADABLE, Numbers

quick = settings(max_examples=50, derandomize=True, database=None, deadline=None)


def parse(cells):
    return Numbers("sheet").parse([pa.array(cells, pa.string())])[0]


def test_each_of_the_77_columns_is_known_by_its_own_name():
    assert [column_name(name) for name in cic.COLUMNS] == list(cic.COLUMNS)
    assert len(set(cic.COLUMNS)) == 77


@pytest.mark.parametrize(
    ("name", "headers"),
    [
        ("fwd_packets", [" Total Fwd Packets", "Tot Fwd Pkts", "Total Fwd Packet"]),
        ("fwd_packets_s", ["Fwd Packets/s", "fwd_pkts_s"]),
        ("fwd_bytes", ["Total Length of Fwd Packets", "Fwd Packets Length Total"]),
        ("bwd_bytes", ["TotLen Bwd Pkts", "totlen_bwd_pkts"]),
        ("bwd_init_win_bytes", ["Init_Win_bytes_backward", "Init Bwd Win Byts"]),
        ("fwd_bytes_bulk_mean", ["Fwd Avg Bytes/Bulk", "Fwd Byts/b Avg"]),
        ("cwr_flag_count", ["CWE Flag Count", "CWR Flag Count"]),
        ("id", ["Unnamed: 0", "id", "", "pkSeqID"]),
        ("source", ["Src IP", " Source IP", "saddr", "srcip", "IPV4_SRC_ADDR"]),
        ("target_port", [" Destination Port", "Dst Port", "dport", "L4_DST_PORT"]),
        ("fwd_header_length.1", [" Fwd Header Length.1"]),
    ],
)
def test_the_layouts_agree_on_a_column(name, headers):
    assert {column_name(header) for header in headers} == {name}


@quick
@given(st.sampled_from(cic.COLUMNS), st.sampled_from(" _-/"), st.data())
def test_word_order_case_and_punctuation_do_not_change_a_column(name, joint, data):
    words = data.draw(st.permutations(name.upper().split("_")))
    assert column_name(joint.join(words)) == name


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("DrDoS_LDAP", "LDAP"),
        ("UDP-lag", "UDPLag"),
        (" BENIGN ", "Benign"),
        ("Normal", "Benign"),
        ("\uff33\uff59\uff4e", "Syn"),
        ("DoS Hulk ", "DoS Hulk"),
    ],
)
def test_a_family_has_one_name_however_it_is_spelt(label, name):
    assert family_name(label) == name


@quick
@given(st.lists(st.floats(width=32, allow_nan=False), min_size=1), st.booleans())
def test_printed_numbers_come_back_even_beside_a_damaged_cell(values, damaged):
    parsed = parse([*map(repr, values), *["oops"] * damaged])
    assert parsed.tolist() == values + [UNREADABLE] * damaged


@quick
@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1),
    st.sampled_from([",.", ".,", " ,", "\u00a0,", "'."]),
)
def test_numbers_come_back_under_any_pair_of_thousands_and_decimal_marks(cents, marks):
    cells = [f"{cent / 100:,.2f}".translate(str.maketrans(",.", marks)) for cent in cents]
    assert parse(cells) == pytest.approx(np.array(cents) / 100)


@quick
@given(st.lists(st.text("0123456789.,eE+- x", max_size=8), min_size=1))
def test_no_cell_disturbs_a_plain_number_beside_it(cells):
    assert parse(["0.5", *cells])[0] == 0.5


def test_a_comma_that_could_be_either_mark_is_refused():
    with pytest.raises(InputError, match="sheet: cannot tell whether the comma in '1,234'"):
        parse(["1,234", "7"])
