"""The same exports to `watch` and to FastNetMon: python -m benchmarks.fastnetmon [MODEL [SEED]]

Needs Debian's fastnetmon, unshare and ip; and anvil to train a pilot's model if none is given. All
runs in a network namespace that has only loopback. The floods exist only as export records.
"""

import json
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

import numpy as np

from nodes.traffic.grouping import take
from nodes.traffic.records import joined
from nodes.traffic.table import ACK, ICMP, PSH, SYN, TCP, UDP
from tests.pilot import consortium
from tests.pilot.exports import DNS, SYNS, WEB, Kind, flows, netflow, ordinary, record_ordinary
from tests.sources.building import ethernet, ip, listed, sflow, tcp, udp

LASTS, TICK, REPEATS = 20, 0.1, 3  # seconds of a case, between two exports, cases of each kind
SAMPLING = 1000
PORTS = {"netflow": 2055, "sflow": 6343}


def transfer(protocol, packets, port):
    """One second of it, with an acknowledgement for every other packet."""
    flags = (ACK | PSH, ACK) if protocol == TCP else (0, 0)
    return Kind(protocol, packets, 1450, flags[0], 51000, port, packets // 2, 60, flags[1])


# By group and name: the flows, how many a second, and whether they are the same in every second.
CASES = {
    "strong floods": {
        "SYNs, 100 kpps": (Kind(TCP, 500, 40, SYN, None, 443), 200, True),
        "NTP reflection, 60 kpps": (Kind(UDP, 200, 468, 0, 123, 8080), 300, True),
        "DNS reflection, 200 kpps": (Kind(UDP, 400, 1400, 0, 53, None), 500, True),
        "one UDP socket, 40 kpps": (Kind(UDP, 40_000, 1000, 0, None, 7777), 1, True),
        "pings, 30 kpps": (Kind(ICMP, 600, 84, 0, 0, 8 << 8), 50, True),
    },
    "thin floods": {
        "forged SYNs, 200 pps": (SYNS, 200, False),
        "forged SYNs, 2 kpps": (SYNS, 2000, False),
        "ACKs, 500 pps": (Kind(TCP, 1, 40, ACK, None, 443), 500, False),
        "LDAP reflection, 3 kpps": (Kind(UDP, 30, 1400, 0, 389, None), 100, True),
        "random UDP, 8 kpps": (Kind(UDP, 20, 512), 400, False),
    },
    "benign transfers": {
        "TCP backup, 120 Mbit/s": (transfer(TCP, 10_000, 22), 1, True),
        "TCP backup, 500 Mbit/s": (transfer(TCP, 43_000, 873), 1, True),
        "8 TCP streams, 2 Gbit/s": (transfer(TCP, 21_000, 443)._replace(source_port=None), 8, True),
        "QUIC, 400 Mbit/s": (transfer(UDP, 35_000, 443), 1, True),
        "one-way UDP video, 50 Mbit/s": (Kind(UDP, 4500, 1356, 0, 5004, 5004), 1, True),
        "rush of 500 web clients a second": (WEB, 500, False),
        "500 DNS queries a second": (DNS, 500, False),
    },
}
# Thresholds are Debian's. With `enable_ban` it decides and logs; it has no script or BGP to act by.
SETTINGS = {
    "disable_usage_report": "on",
    "enable_api": "off",
    "prometheus": "off",
    "monitor_local_ip_addresses": "off",
    "netflow": "on",
    "sflow": "on",
    "netflow_host": "127.0.0.1",
    "sflow_host": "127.0.0.1",
}


def fastnetmon(folder):
    (folder / "networks").write_text("198.18.0.0/15\n")
    paths = ("pid_path", "cli_stats_file_path", "cli_stats_ipv6_file_path", "white_list_path")
    settings = SETTINGS | {key: folder / key for key in paths}
    settings["networks_list_path"] = folder / "networks"
    stock = re.findall(r"(?m)^(\w+) *= *(.*)$", Path("/etc/fastnetmon.conf").read_text())
    settings = dict(stock) | settings | {"notify_script_path": folder / "no script"}
    (folder / "conf").write_text("".join(f"{key} = {value}\n" for key, value in settings.items()))
    command = ["fastnetmon", "--configuration_file", folder / "conf", "--log_file", folder / "log"]
    return consortium.process(command, folder / "output", env=os.environ | {"TZ": "UTC"})


def as_sflow(random, table):
    rows = np.repeat(np.arange(len(table["time"])), random.binomial(table["packets"], 1 / SAMPLING))
    table = take(table, rows)
    # A record has the flags of a whole session, and a sample those of one packet in it.
    whole = table["flags"] & (SYN | PSH) == SYN | PSH
    table["flags"][whole] = random.choice([SYN, ACK, ACK | PSH], whole.sum(), p=[0.1, 0.45, 0.45])
    table["flags"][whole & (table["interface"] == 9) & (table["flags"] == SYN)] = SYN | ACK
    table["bytes"] //= table["packets"]
    names = "source", "target", "protocol", "source_port", "target_port", "flags", "bytes"
    frames = []
    for source, target, protocol, *ports, flags, size in listed(table, *names):
        body = {TCP: tcp(*ports, flags), UDP: udp(*ports), ICMP: b"\x08" + bytes(7)}[protocol]
        frames.append(ethernet(ip(body.ljust(size - 20, b"\0"), protocol, source, target)))
    return [sflow(frames[n : n + 8], SAMPLING) for n in range(0, len(frames), 8)]


def script(seed, export, began):
    """Each case's target and start, and the datagrams of each tick."""
    random, cases, per_second = np.random.default_rng(seed), [], round(1 / TICK)
    ticks = [[] for _ in range((LASTS + 12) * per_second)]
    for group, kinds in CASES.items():
        for name, (kind, count, lasting) in [*kinds.items()] * REPEATS:
            target, first = (
                f"198.18.{len(cases)}.7",
                int(random.integers(per_second, 10 * per_second)),
            )
            cases.append({"group": group, "name": name, "target": target, "tick": first})
            same = flows(random, kind, count, target, 0)
            for tick in range(first, first + LASTS * per_second):
                now = began + tick * TICK
                if not lasting:
                    ticks[tick].append(flows(random, kind, count // per_second, target, now))
                elif export == "sflow":
                    share = {key: same[key] // per_second for key in ("packets", "bytes")}
                    ticks[tick].append(same | share)
                elif (tick - first) % per_second == 0:  # an active timeout of one second
                    when = {"time": same["time"] + now - 1, "duration": same["duration"] + 1}
                    ticks[tick].append(same | when)
    datagrams = []
    for tick, tables in enumerate(ticks):
        now = began + tick * TICK
        table = joined([*tables, ordinary(random, 20, now)])
        datagrams.append(as_sflow(random, table) if export == "sflow" else netflow(table, now))
    return cases, datagrams


def compare(folder, model, seed, export):
    folder.mkdir()
    record_ordinary(folder / "ordinary.pcap", seed)
    consortium.configure(folder, model=str(model), traffic="ordinary.pcap", listen=0, metrics=0)
    cases, ticks = script(seed, export, time.time())
    with (
        consortium.watching(folder) as watcher,
        fastnetmon(folder),
        socket.socket(type=socket.SOCK_DGRAM) as sender,
    ):
        watcher.ready()
        time.sleep(3)
        began, sent = time.time(), []
        for tick, datagrams in enumerate(ticks):
            time.sleep(max(began + tick * TICK - time.time(), 0))
            sent.append(time.time())
            for datagram in datagrams:
                for port in (PORTS[export], watcher.port):
                    sender.sendto(datagram, ("127.0.0.1", port))
        time.sleep(2)
        ours = [(alert["time"], alert["target"]) for alert in watcher.alerts()]
        dropped = sum(v for key, v in watcher.metrics().items() if "dropped" in key)
        sockets = Path("/proc/net/udp").read_text().splitlines()[1:]
        dropped += sum(int(line.split()[-1]) for line in sockets)
    log = (folder / "log").read_text()
    theirs = re.findall(r"(?m)^(\S+ \S+) .*Attack with direction: \w+ IP: (\S+)", log)
    theirs = [(f"{when.replace(',', '.')}Z", target) for when, target in theirs]
    result = {"export": export, "dropped": dropped}
    for tool, alerts in (("watch", ours), ("fastnetmon", theirs)):
        first = {target: datetime.fromisoformat(when).timestamp() for when, target in alerts[::-1]}
        for case in cases:
            found = first.pop(case["target"], None)
            case[tool] = found and found - sent[case["tick"]]
        result[f"other_alarms_of_{tool}"] = sorted(first)
    print(json.dumps(result))
    for key in ("name", "group"):
        for value in dict.fromkeys(case[key] for case in cases):
            print(
                f"  {value:36}",
                *(
                    _score([c for c in cases if c[key] == value], t)
                    for t in ("watch", "fastnetmon")
                ),
            )


def _score(cases, tool):
    delays = [case[tool] for case in cases if case[tool] is not None]
    delay = f"median {statistics.median(delays):.1f} s" if delays else ""
    return f"{tool} {len(delays):2}/{len(cases):<2} {delay:14}"


def main(model=None, seed="1"):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["mount", "-t", "tmpfs", "logs", "/var/log"], check=True)  # for its attack files
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        if not model:
            with consortium.anvil("anvil", root) as url:
                consortium.found(root, url, training={})
                consortium.train(root)
            (model,) = root.glob("STA/models/*.safetensors")
        for export in PORTS:
            compare(root / export, Path(model).resolve(), int(seed), export)


if __name__ == "__main__":
    if sys.argv[1:2] != ["--isolated"]:
        again = [sys.executable, "-m", "benchmarks.fastnetmon", "--isolated", *sys.argv[1:]]
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", "--mount", *again])
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("This namespace has more than loopback, so FastNetMon is not started.")
    main(*sys.argv[2:])
