"""Follows docs/pilot.md: a chain, three members with private folders, and their processes."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from unittest.mock import patch

import requests
import yaml
from prometheus_client.parser import text_string_to_metric_families
from typer.testing import CliRunner
from web3 import HTTPProvider, Web3

from orchestrator.cli import app
from tests.pilot.exports import record_ordinary
from tests.runs.driving import ROOT

LINKS = {"STA-RTA": 1, "RTA-LTA": 2, "LTA-STA": 3}  # with the interface of each, at either end
NAMES = ("STA", "RTA", "LTA")
QUICK = {"rounds": 8, "detectors": ["svm", "dnn", "cnn"]}
SECRETS = {"SIGNALBOX_KEYSTORE_PASSWORD": "open sesame"}
SKEWED = """
import time
real = time.time
time.time = lambda: real() + {skew}
from orchestrator.cli import main
main()
"""


def command(*arguments):
    """In this process, which spares the imports. Raises what the command raises."""
    with patch("eth_keyfile.keyfile.get_default_work_factor_for_kdf", return_value=2):
        done = CliRunner().invoke(
            app, list(map(str, arguments)), env=SECRETS, catch_exceptions=False
        )
    assert done.exit_code == 0, done.output
    return done.stdout


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def process(arguments, log, **options):
    with (
        log.open("w") as errors,
        subprocess.Popen(
            arguments, **{"stdout": errors} | options, stderr=errors, start_new_session=True
        ) as started,
    ):
        try:
            yield started
        finally:
            if started.poll() is None:
                os.killpg(started.pid, signal.SIGKILL)


@contextmanager
def anvil(program, folder, *options):
    log = folder / "anvil.log"
    with process([program, "--host", "127.0.0.1", "--port", "0", *options], log):
        listening = eventually(lambda: re.search(r"Listening on (\S+)\n", log.read_text()))
        yield f"http://{listening[1]}"


@contextmanager
def server(answer):
    """`answer` takes a request's body, and gives that of the reply or None to fail."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            reply = answer(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(503 if reply is None else 200)
            self.end_headers()
            self.wfile.write(reply or b"")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        Thread(target=http.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{http.server_port}"
        finally:
            http.shutdown()


def signalbox(verb, folder, *options, skew=0):
    arguments = [sys.executable, "-c", SKEWED.format(skew=skew), verb, folder, *options]
    return process(
        arguments,
        folder / f"{verb}.log",
        cwd=ROOT,
        env=os.environ | SECRETS,
        stdout=subprocess.DEVNULL,
    )


def configure(folder, **settings):
    file = folder / "site.yaml"
    earlier = yaml.safe_load(file.read_text()) if file.exists() else {}
    file.write_text(yaml.safe_dump(earlier | settings))


def enrol(folder, url):
    addresses = yaml.load(command("keys", folder), yaml.BaseLoader)
    for address in addresses.values():
        Web3(HTTPProvider(url)).provider.make_request("anvil_setBalance", [address, hex(10**20)])
    return addresses


def found(root, url, training=QUICK, **terms):
    """Steps 1 to 3 of the guide. Gives the contract's address."""
    members = {name: enrol(root / name, url) for name in NAMES}
    file = root / "consortium.yaml"
    terms |= {"members": members, "links": list(LINKS)}
    file.write_text(yaml.safe_dump(terms, sort_keys=False))
    contract = command("deploy", file, root / "STA", "--rpc-url", url).strip()
    superlink = free_port()
    for seed, name in enumerate(NAMES):
        record_ordinary(root / name / "ordinary.pcap", seed)
        configure(
            root / name,
            chain={"rpc_url": url, "contract": contract},
            traffic="ordinary.pcap",
            superlink=superlink,
            training=training,
            listen=0,
            metrics=0,
            links={link: {"interfaces": n} for link, n in LINKS.items() if name in link},
        )
    return contract


def train(root):
    with (
        signalbox("train", root / "STA", "--coordinate") as first,
        signalbox("train", root / "RTA") as second,
        signalbox("train", root / "LTA", skew=2) as third,
    ):
        for name, member in zip(NAMES, (first, second, third), strict=True):
            assert member.wait(600) == 0, (root / name / "train.log").read_text()


class Watcher:
    def __init__(self, folder, process):
        self.folder, self.process = folder, process
        self._socket = socket.socket(type=socket.SOCK_DGRAM)

    @property
    def log(self):
        return (self.folder / "watch.log").read_text()

    def ready(self):
        pattern = r"exports on 127.0.0.1:(\d+), with metrics on 127.0.0.1:(\d+)"
        eventually(lambda: re.search(pattern, self.log) or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.port, self._metrics = map(int, re.search(pattern, self.log).groups())
        return self

    def send(self, datagrams):
        for datagram in datagrams:
            self._socket.sendto(datagram, ("127.0.0.1", self.port))

    def alerts(self, grade=None):
        file = self.folder / "alerts.jsonl"
        lines = file.read_text().split("\n")[:-1] if file.exists() else []
        return [alert for alert in map(json.loads, lines) if grade in (None, alert["grade"])]

    def starved(self):
        """Seconds for which its threads have waited for a core, where Linux tells."""
        waited = 0
        for file in Path(f"/proc/{self.process.pid}/task").glob("*/schedstat"):
            with suppress(OSError):
                waited += int(file.read_text().split()[1]) / 1e9
        return waited

    def metrics(self):
        """By name and label, as `ballots_total cast`."""
        text = requests.get(f"http://127.0.0.1:{self._metrics}/metrics", timeout=10).text
        return {
            " ".join(
                [sample.name.removeprefix("signalbox_"), *sample.labels.values()]
            ): sample.value
            for family in text_string_to_metric_families(text)
            for sample in family.samples
        }


@contextmanager
def watching(folder, skew=0):
    with signalbox("watch", folder, skew=skew) as started:
        watcher = Watcher(folder, started)
        with watcher._socket:
            yield watcher
