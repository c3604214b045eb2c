import bz2
import gzip
import hashlib
import lzma
import zipfile

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import csv, parquet

from nodes.errors import InputError
from nodes.traffic import sheets
from nodes.traffic.reader import Source, read_examples
from nodes.traffic.scan import INFINITE_RATE

HEADER = (
    "Unnamed: 0, Source Port, Protocol, Flow Duration, Total Fwd Packets, Total Backward Packets,"
    "Total Length of Fwd Packets,Flow Bytes/s, Flow IAT Mean, Fwd Header Length,"
    " Fwd Header Length.1, Inbound, Label"
)


def row(duration=100, label="BENIGN", rate="2.5"):
    return f"0,53,17,{duration},2,1,880.0,{rate},1.5,-40,999,1,{label}"


def text(*rows):
    return "\n".join((HEADER, *rows)) + "\n"


PLAIN = text(row(1), row(2, "DrDoS_LDAP"), row(3, "Syn"))


def zipped(content, name="day/flows.csv"):
    sink = pa.BufferOutputStream()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
        archive.writestr("__MACOSX/._flows.csv", b"\0")
    return sink.getvalue().to_pybytes()


def as_parquet(content):
    table = csv.read_csv(pa.BufferReader(content), convert_options=CATEGORIES)
    sink = pa.BufferOutputStream()
    parquet.write_table(table, sink)
    return sink.getvalue().to_pybytes()


CATEGORIES = csv.ConvertOptions(auto_dict_encode=True)
PACKINGS = {
    "flows.csv.gz": gzip.compress,
    "flows.csv.bz2": bz2.compress,
    "flows.csv.xz": lzma.compress,
    "flows.csv.zst": lambda content: pa.compress(content, "zstd", asbytes=True),
    "flows.zip": zipped,
    "flows.parquet": as_parquet,
    "parquet.zip": lambda content: zipped(as_parquet(content), "flows.parquet"),
}


def read(folder, content, name="flows.csv", most=1000, seed=1):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    flows, (source,) = read_examples([path], most, seed)
    return flows, source


def column(flows, name):
    return flows.features[:, flows.names.index(name)]


def families(flows):
    return [flows.classes[label] for label in flows.labels]


def assert_plain(flows, source):
    assert families(flows) == ["Benign", "LDAP", "Syn"]
    assert column(flows, "flow_duration").tolist() == [1, 2, 3]
    assert column(flows, "flow_bytes_s").tolist() == [2.5] * 3
    assert source.damaged_rows == 0


def test_columns_are_read_by_name_and_leaking_ones_are_left_out(tmp_path):
    examples, source = read(tmp_path, PLAIN)
    assert dict(zip(examples.names, examples.features[0].tolist(), strict=True)) == {
        "protocol": 17,
        "flow_duration": 1,
        "fwd_packets": 2,
        "bwd_packets": 1,
        "fwd_bytes": 880,
        "flow_bytes_s": 2.5,
        "flow_iat_mean": 1.5,
        "fwd_header_length": -40,
    }
    digest = hashlib.sha256(PLAIN.encode()).hexdigest()
    assert source == Source(str(tmp_path / "flows.csv"), digest, 3, 0, "CICFlowMeter 3")


@pytest.mark.parametrize("name", PACKINGS)
def test_a_packed_file_gives_the_same_flows(tmp_path, name):
    assert_plain(*read(tmp_path, PACKINGS[name](PLAIN.encode()), name))


@pytest.mark.parametrize("name", PACKINGS)
def test_a_packed_file_that_was_cut_short_is_refused_by_name(tmp_path, name):
    packed = PACKINGS[name](PLAIN.encode())
    with pytest.raises(InputError, match=name):
        read(tmp_path, packed[: len(packed) // 2], name)


SAVED = {
    "byte-order mark and CRLF": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "CR alone": PLAIN.replace("\n", "\r"),
    "no last newline": PLAIN.strip(),
    "tabs": PLAIN.replace(",", "\t"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "one column left with points": PLAIN.replace(",", ";").replace("1.5", "1,5"),
    "title": "Tuesday's flows\n\n" + PLAIN,
    "blank rows": PLAIN + "\n" + "," * 12 + "\n,,\n",
    "repeated header": text(row(1), HEADER, row(2, "DrDoS_LDAP"), HEADER, row(3, "Syn")),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_saved_another_way_gives_the_same_flows(tmp_path, form):
    assert_plain(*read(tmp_path, SAVED[form]))


def test_a_windows_dash_in_a_label_names_the_same_family_as_a_hyphen(tmp_path):
    content = text(row(1, "Web Attack - XSS"), row(2, "Web Attack \u2013 XSS"))
    flows, _ = read(tmp_path, content.encode("cp1252"))
    assert families(flows) == ["Web Attack - XSS"] * 2


def test_a_flow_with_an_infinite_or_missing_rate_is_kept(tmp_path):
    rates = ("Infinity", "inf", "NaN", "", " ")
    flows, source = read(tmp_path, text(*(row(0, rate=rate) for rate in rates)))
    assert column(flows, "flow_bytes_s").tolist() == [INFINITE_RATE, INFINITE_RATE, 0, 0, 0]
    assert source.damaged_rows == 0


@pytest.mark.parametrize(
    "damaged",
    [
        *(row(duration) for duration in ("", "NaN", "Infinity", "1e99", "#VALUE!")),
        *(row(label=label) for label in ("", "No Label", "7", "Syn,extra")),
        row(rate="fast"),
        row()[:20],
    ],
)
def test_a_damaged_row_is_counted_and_left_out(tmp_path, damaged):
    flows, source = read(tmp_path, text(row(1), damaged, row(2)))
    assert column(flows, "flow_duration").tolist() == [1, 2]
    assert (source.flows, source.damaged_rows) == (2, 1)


def test_every_line_that_a_stray_quote_swallows_is_counted(tmp_path):
    _, source = read(tmp_path, text(*[row()] * 5, '"' + row(), row(), row()))
    assert (source.flows, source.damaged_rows) == (5, 3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (text(), "no flows"),
        (text("", ""), "no flows"),
        ("a,b\n1,2\n", "no header"),
        (PLAIN.encode("utf-16"), "UTF-8"),
        (PLAIN.replace("Label", "Note"), "no 'Label' column"),
        (text(row(label="NeedManualLabel")), "'NeedManualLabel' in the column 'Label'"),
        (text(row(label="0"), row(label="1")), "'0' in the column 'Label'"),
        (text(row("5 ms")), "'5 ms' in the column 'Flow Duration'"),
        (text(row() + ",1"), "more or fewer cells"),
        (text(row(label="\x1b[31mSyn")), "not printable"),
        (text(*(row(label=f"host{n}") for n in range(70))), "over 64 attack families"),
    ],
    ids=lambda value: value if len(value) < 45 else "file",
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=f"flows.csv: .*{message}"):
        read(tmp_path, content)


def test_a_missing_path_and_a_folder_without_tables_are_refused(tmp_path):
    with pytest.raises(InputError, match="absent: no such file"):
        read_examples([tmp_path / "absent"], 10, 1)
    with pytest.raises(InputError, match="holds no CSV"):
        read_examples([tmp_path], 10, 1)


def test_a_folder_is_read_once_on_the_columns_that_its_files_share(tmp_path):
    (tmp_path / "a.csv").write_text(PLAIN.replace("Inbound", "Idle Max"))
    (tmp_path / "b.csv").write_text(text(row(4, "ldap")))
    (tmp_path / "notes.txt").write_text("not flows")
    flows, sources = read_examples([tmp_path, tmp_path / "b.csv"], 10, 1)
    assert [source.flows for source in sources] == [3, 1]
    assert families(flows) == ["Benign", "LDAP", "Syn", "LDAP"]
    assert "idle_max" not in flows.names


def test_a_link_is_read_by_its_own_extension(tmp_path):
    (tmp_path / "blob").write_bytes(gzip.compress(PLAIN.encode()))
    (tmp_path / "flows.csv.gz").symlink_to("blob")
    flows, (source,) = read_examples([tmp_path], 10, 1)
    assert_plain(flows, source)


def test_a_large_family_is_sampled_from_the_whole_file_and_a_rare_one_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "BATCH_CHARACTERS", 5000)
    content = text(row(), *(row(n, "Syn") for n in range(4000)), row())
    flows, source = read(tmp_path, content, most=200)
    sample = column(flows, "flow_duration")[flows.labels == 1]
    assert (source.flows, source.damaged_rows) == (4002, 0)
    assert np.bincount(flows.labels).tolist() == [2, 200]
    assert np.histogram(sample, 4, (0, 4000))[0].min() > 30
    for seed, same in ((1, True), (2, False)):
        again, _ = read(tmp_path, content, most=200, seed=seed)
        assert (
            np.array_equal(column(again, "flow_duration"), column(flows, "flow_duration")) == same
        )


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(place=st.integers(0, len(PLAIN)), noise=st.binary(max_size=12), cut=st.integers(0, 30))
def test_a_corrupted_file_gives_finite_flows_or_a_refusal(tmp_path_factory, place, noise, cut):
    content = PLAIN.encode()[:place] + noise + PLAIN.encode()[place + cut :]
    try:
        flows, source = read(tmp_path_factory.mktemp("corrupted"), content)
    except InputError as error:
        assert "flows.csv" in str(error)
    else:
        assert np.isfinite(flows.features).all()
        assert 0 < len(flows) == source.flows <= 3
