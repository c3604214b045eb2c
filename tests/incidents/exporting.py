"""Has softflowd and nfdump turn a capture into their own records, over loopback."""

import shutil
import socket
import subprocess
import time

import pytest

from tests.sources.building import exported


def require(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def as_netflow_and_csv(capture, folder):
    require("softflowd", "nfcapd", "nfdump")
    with socket.socket(type=socket.SOCK_DGRAM) as collector:
        collector.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**22)
        collector.bind(("127.0.0.1", 0))
        port = collector.getsockname()[1]
        # With -a, softflowd keeps the capture's times.
        options = ["-d", "-a", "-v", "9", "-c", "none", "-n", f"127.0.0.1:{port}"]
        subprocess.run(
            ["softflowd", *options, "-r", capture], check=True, capture_output=True, timeout=30
        )
        collector.setblocking(False)
        datagrams = []
        with pytest.raises(BlockingIOError):
            while True:
                datagrams.append(collector.recv(2**16))
    (folder / "netflow.pcap").write_bytes(exported(datagrams))

    store = folder / "nfcapd"
    store.mkdir()
    command = ["nfcapd", "-b", "127.0.0.1", "-p", str(port), "-w", store]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as nfcapd:
        try:
            deadline = time.monotonic() + 10
            while not any(store.iterdir()) and time.monotonic() < deadline:
                time.sleep(0.05)
            with socket.socket(type=socket.SOCK_DGRAM) as sender:
                for datagram in datagrams:
                    sender.sendto(datagram, ("127.0.0.1", port))
                    time.sleep(0.002)
            time.sleep(0.5)
        finally:
            nfcapd.terminate()
    listing = subprocess.run(
        ["nfdump", "-R", store, "-o", "csv"], check=True, capture_output=True, env={"TZ": "UTC"}
    )
    (folder / "nfdump.csv").write_bytes(listing.stdout)
    return folder / "netflow.pcap", folder / "nfdump.csv"
