import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv, parquet

from nodes.errors import InputError
from nodes.traffic import codes
from nodes.traffic.reader import read_examples
from tests.traffic.test_reader import PLAIN, column, families

BOT_IOT = """\
"pkSeqID";"stime";"proto";"saddr";"sport";"pkts";"bytes";"state";"dur";"mean";"min";"max";\
"attack";"category";"subcategory"
1;1500000000.25;"udp";"10.0.0.1";"0x0303";4;986;"INT";1.5;0;0;0;0;"Normal";"Normal"
2;1500000007.25;"arp";"10.0.0.2";"";2;120;"CON";0.5;0;0;0;1;"DoS";"HTTP"
"""
NETFLOW = """\
IPV4_SRC_ADDR,L4_DST_PORT,PROTOCOL,IN_BYTES,IN_PKTS,OUT_BYTES,OUT_PKTS,TCP_FLAGS,\
SRC_TO_DST_SECOND_BYTES,DST_TO_SRC_SECOND_BYTES,DNS_QUERY_ID,Label,Attack
10.0.0.1,80,6,280,2,40,1,22,11,12,7,0,Benign
10.0.0.2,53,17,84,3,0,0,0,21,22,8,1,DDoS
"""
UNSW = """\
id,dur,proto,service,state,spkts,dpkts,sbytes,sttl,sload,ct_state_ttl,attack_cat,label
1,0.1,udp,-,INT,2,0,496,31,5,0,Normal,0
2,0.1,udp,-,INT,2,0,496,254,5,2,Fuzzers,1
3,0.2,sun-nd,dns,FIN,3,1,500,254,5,2,Worms,1
"""
OWN = """\
When,Client,Server port,Zone,Packets,Bytes in,Bytes in %,Verdict,Is attack
2024-03-13 10:00:00,10.0.0.1,443,Depot,3,120,0.5,normal,0
2024-03-13 10:00:01,10.0.0.2,80,Café,9,360,0.25,Syn,1
"""


@pytest.fixture
def read(tmp_path):
    def read(*contents, **keywords):
        paths = [tmp_path / f"{place}.csv" for place in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_text(content, encoding="utf-8")
        return read_examples(paths, 100, 1, **keywords)[0]

    return read


@pytest.mark.parametrize(
    ("content", "feature_set", "found", "leaks"),
    [
        (PLAIN, "cic", ["Benign", "LDAP", "Syn"], "id source_port inbound"),
        (BOT_IOT, "bot_iot", ["Benign", "DoS"], "id time source source_port"),
        (NETFLOW, "netflow", ["Benign", "DDoS"], "source target_port dns_query_id"),
        (UNSW, "unsw_nb15", ["Benign", "Fuzzers", "Worms"], "id sttl ct_state_ttl"),
    ],
    ids=["cic", "bot_iot", "netflow", "unsw_nb15"],
)
def test_a_published_layout_keeps_its_leaks_only_when_asked(
    read, content, feature_set, found, leaks
):
    strict, leaking = read(content), read(content, leaks=True)
    assert (strict.feature_set, families(strict), len(strict.names)) == (feature_set, found, 8)
    assert leaking.names == (*strict.names, *leaks.split())
    assert np.array_equal(leaking.features[:, :8], strict.features)
    assert np.array_equal(leaking.groups, strict.groups)


def test_rows_that_differ_only_in_leaking_columns_are_one_group(read):
    first, second, third = read(UNSW, leaks=True).groups
    assert first == second != third


def test_leaking_addresses_times_and_odd_ports_become_numbers_that_differ(read):
    flows = read(BOT_IOT, leaks=True)
    assert column(flows, "source").tolist() == [1, 2]
    assert column(flows, "source_port").tolist() == [0x0303, 0]
    assert np.diff(column(flows, "time")).tolist() == [7]


def test_columns_whose_names_have_the_same_words_stay_apart(read):
    flows = read(NETFLOW)
    assert column(flows, "src_to_dst_second_bytes").tolist() == [11, 21]
    assert column(flows, "dst_to_src_second_bytes").tolist() == [12, 22]


def test_a_word_has_the_same_code_whatever_else_its_file_holds(read):
    header, *rows = UNSW.splitlines()
    whole, alone = read(UNSW), read(f"{header}\n{rows[-1].replace('sun-nd', 'SUN-ND')}\n")
    assert np.array_equal(whole.features[-1], alone.features[0])
    assert column(whole, "proto")[0] == 17
    assert column(whole, "service").tolist() == [0, 0, 1]


def test_a_file_with_only_zeros_and_ones_has_the_one_family_attack(read):
    assert families(read(BOT_IOT.replace('"category"', '"note"'))) == ["Benign", "Attack"]


def test_naming_another_label_column_keeps_the_published_layout(read):
    flows = read(BOT_IOT, label="subcategory")
    assert (flows.feature_set, families(flows)) == ("bot_iot", ["Benign", "HTTP"])


def test_an_own_table_loses_its_times_addresses_ports_and_other_labels(read):
    flows = read(OWN, label="verdict")
    assert flows.names == ("zone", "packets", "bytes_in", "bytes_in_%")
    assert (flows.feature_set, families(flows)) == ("table", ["Benign", "Syn"])
    assert flows.features[:, 1:].tolist() == [[3, 120, 0.5], [9, 360, 0.25]]
    assert read(OWN, label="verdict", leaks=True).names[4:] == ("when", "client", "server_port")


def test_an_own_table_that_shares_plain_names_with_bot_iot_keeps_its_other_columns(read):
    names = [
        "pkts",
        "bytes",
        "dur",
        "mean",
        "sum",
        "min",
        "max",
        "rate",
        *(f"x{n}" for n in range(9)),
    ]
    assert read(f"{','.join(names)},kind\n{'1,' * 17}Syn\n", label="kind").names == tuple(names)


SAVED = {
    "title and semicolons": "Verdict\n\n" + OWN.replace(",", ";"),
    "a separator at the end": OWN.replace("\n", ",\n"),
    "combining accents": OWN.replace("é", "e\u0301"),
    "month names": OWN.replace("2024-03-13", "13 Mar 2024"),
    "a row of totals": OWN + "Total,,,,12,480,0.75,Syn,1\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_an_own_table_saved_another_way_gives_the_same_flows(read, form):
    plain, saved = (read(content, label="Verdict") for content in (OWN, SAVED[form]))
    assert saved.names == plain.names
    assert np.array_equal(saved.features, plain.features)


def test_an_own_table_in_parquet_gives_the_same_flows_and_skips_a_column_of_lists(read, tmp_path):
    table = csv.read_csv(pa.BufferReader(OWN.encode())).append_column("tags", [[[1], [2, 3]]])
    parquet.write_table(table, tmp_path / "own.parquet")
    flows, _ = read_examples([tmp_path / "own.parquet"], 100, 1, label="Verdict")
    assert np.array_equal(flows.features, read(OWN, label="Verdict").features)


@pytest.mark.parametrize(
    ("contents", "label", "message"),
    [
        ([OWN], None, "name your table's label column"),
        ([OWN], "Result", "no 'Result' column. Name one of 'When', .*'Verdict'"),
        ([OWN], "Packets", "'Packets' holds the number '3'"),
        ([OWN.replace("0,0.", "0 kB,0.")], "Verdict", "'120 kB' in the column 'Bytes in'"),
        (["Zone,Verdict\nDepot,Syn\n"], "Verdict", "no column holds numbers"),
        ([OWN.splitlines()[0]], "Verdict", "no flows"),
        ([UNSW, NETFLOW], None, "its layout is NetFlow, and that of .* is UNSW-NB15"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_table_that_cannot_be_trained_on_is_refused_with_the_cause(
    read, contents, label, message
):
    with pytest.raises(InputError, match=message):
        read(*contents, label=label)


@pytest.mark.parametrize(
    "cell",
    [
        *("2017-07-05 19:46:12.5", "2017-07-05T19:46:12Z", "2017-07-05T21:46:12.25+02:00"),
        *("05/07/2017 07:46:12 PM", "5/7/2017 19:46:12", "1499283972.9", "1499283972900"),
    ],
)
def test_a_time_is_the_same_second_however_it_is_written(cell):
    assert codes.seconds(pa.array([cell])).tolist() == [1499283972]


def test_a_time_that_a_spreadsheet_cut_short_is_no_time():
    assert np.isnan(codes.seconds(pa.array(["18:16.5", "", None, "12"]))).all()
