"""The `flows` command: what files hold."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from nodes.randomness import stream
from nodes.traffic import codes, layouts
from nodes.traffic.labels import NO_LABEL, Labels
from nodes.traffic.sample import Sample
from nodes.traffic.scan import Batch, Scan, scans
from nodes.traffic.sources.recording import ReadAs, open_recordings, traffic_files
from nodes.traffic.table import row_hashes
from orchestrator.files.distinct import Distinct
from orchestrator.files.listing import MOST_NAMES, Row, file_row, show_files, show_json, some
from orchestrator.files.predictors import FEWEST_FLOWS, accuracy_alone
from orchestrator.files.recordings import describe_recording, show_recordings
from orchestrator.terminal.console import percent, say, table

SAMPLED = 5000  # flows of each family, on which each column is tried alone
TELLING = 0.9


def describe_files(
    files: Sequence[Path], label: str | None, as_json: bool, read_as: ReadAs = "auto"
) -> None:
    (show_json if as_json else _show)(survey(files, label, read_as))


def survey(files: Sequence[Path], label: str | None, read_as: ReadAs = "auto") -> Row:
    """Files with the same features are one set, since many hold a single family each."""
    alike: dict[tuple[str, frozenset[str]], list[Scan]] = {}
    paths = traffic_files(files)
    opened = open_recordings(paths, read_as, label)
    for file in paths:
        for scan in [] if file in opened else scans(file, label):
            alike.setdefault((scan.title, frozenset(scan.features)), []).append(scan)
    sets = [_Set(members).describe() for members in alike.values()]
    recordings = list(map(describe_recording, opened.values()))
    totals = {
        key: sum(found.get(key, 0) for found in (*sets, *recordings))
        for key in ("flows", "packets", "bytes", "damaged_rows", "repeats")
    }
    return totals | {"sets": sets, "recordings": recordings}


class _Set:
    def __init__(self, members: Sequence[Scan]) -> None:
        self._members, self._features = members, members[0].features
        self._headers = {n: h for scan in reversed(members) for n, h in scan.headers.items()}
        labelled = [scan for scan in members if scan.label]
        self._others = [
            name
            for name in self._headers
            if name not in (*self._features, *layouts.LABELS)
            and all(name in scan.headers and name != scan.label for scan in labelled)
        ]
        self._labels, self._distinct = Labels(), Distinct()
        self._sample = Sample(SAMPLED, stream(0, "predictors"))
        self._counts: Counter[int] = Counter()
        self._packets = 0.0

    def describe(self) -> Row:
        members, first = self._members, self._members[0]
        for scan in members:
            others = self._others if scan.label else []
            for batch in scan.batches(self._features, self._labels, others):
                self._add(batch, first.layout.packets)
        flows, names = self._counts.total(), self._labels.names
        families = sorted(set(self._counts) - {NO_LABEL}, key=lambda n: (n > 0, names[n]))
        leaks = [name for name in self._headers if any(name in scan.leaks for scan in members)]
        return {
            "layout": first.title,
            "feature_set": first.layout.feature_set,
            "files": [file_row(scan) for scan in members],
            "flows": flows,
            "packets": round(self._packets),
            "damaged_rows": sum(scan.damaged_rows for scan in members),
            "repeats": flows - self._distinct.count(),
            "families": {names[number]: self._counts[number] for number in families},
            "unlabelled": self._counts[NO_LABEL],
            "features": self._features,
            "words": [self._headers[name] for name in self._features if first.holds_words(name)],
            "leaks": [self._headers[name] for name in leaks],
            "unused": list(dict.fromkeys(header for scan in members for header in scan.unused)),
            "predictors": self._predictors(),
        }

    def _add(self, batch: Batch, packets: Sequence[str]) -> None:
        numbers, counts = np.unique(batch.labels, return_counts=True)
        self._counts.update(dict(zip(numbers.tolist(), counts.tolist(), strict=True)))
        self._distinct.add(row_hashes(np.stack(list(batch.features.values())).T))
        for name in batch.features.keys() & packets:
            self._packets += float(batch.features[name].sum(dtype=np.float64))
        if (labelled := batch.labels != NO_LABEL).any():
            cells = {n: np.asarray(c.cast(pa.string())) for n, c in batch.cells.items()}
            columns = {name: column[labelled] for name, column in (batch.features | cells).items()}
            self._sample.add(columns, batch.labels[labelled])

    def _predictors(self) -> list[Row] | None:
        """None where there is nothing to tell apart."""
        attacks = sum(count for number, count in self._counts.items() if number > 0)
        if min(self._counts[0], attacks) < FEWEST_FLOWS:
            return None
        columns, numbers = self._sample.drawn()
        for name in self._others:
            columns[name] = codes.leak_codes(pa.array(columns[name], pa.string()))
        sizes = np.array([self._counts[number] for number in range(numbers.max() + 1)])
        weights = sizes[numbers] / np.bincount(numbers)[numbers]
        accuracy = {name: accuracy_alone(c, numbers > 0, weights) for name, c in columns.items()}
        return [
            {
                "column": self._headers[name],
                "accuracy": round(accuracy[name], 4),
                "feature": name in self._features,
            }
            for name in sorted(accuracy, key=lambda name: -accuracy[name])
            if accuracy[name] >= TELLING
        ]


def _show(result: Row) -> None:
    if result["recordings"]:
        show_recordings(result["recordings"])
    for place, found in enumerate(result["sets"]):
        if place or result["recordings"]:
            say()
        flows, packets = found["flows"], found["packets"]
        counted = f"{flows:,} flow{'s' * (flows > 1)}" + f" of {packets:,} packets" * bool(packets)
        say(f"{found['layout']}: {counted}, {len(found['features'])} features", "bold")
        show_files(found["files"])
        say()
        families = [*found["families"].items(), ("(no label)", found["unlabelled"])]
        rows = [(name, f"{count:,}", percent(count / flows)) for name, count in families if count]
        table(("Family", "Flows", "Share"), rows)
        say()
        repeats = f"{found['repeats']:,} flows ({percent(found['repeats'] / flows, 1)})"
        say(f"{repeats} repeat an earlier one in every feature.")
        for key, text in (
            ("words", "Words, read as codes"),
            ("leaks", "Left out because they leak"),
            ("unused", "Not used"),
        ):
            if found[key]:
                say(f"{text}: {some([header or '(no name)' for header in found[key]])}.")
        _show_predictors(found["predictors"])


def _show_predictors(predictors: list[Row] | None) -> None:
    telling = f"attacks from benign flows at {TELLING:.0%} or better"
    if predictors is None:
        say(
            f"No column was tried alone: that needs {FEWEST_FLOWS} benign and as many attack flows."
        )
    elif not predictors:
        say(f"No column alone tells {telling}.")
    else:
        say(f"These columns alone tell {telling}:")
        features = [row for row in predictors if row["feature"]]
        hidden = features[MOST_NAMES:]
        table(
            ("Column", "Balanced accuracy", "In training"),
            [
                (
                    row["column"],
                    percent(row["accuracy"], 1),
                    "used" if row["feature"] else "left out",
                )
                for row in predictors
                if row not in hidden
            ],
        )
        if hidden:
            say(f"... and {len(hidden)} more features, which --json lists.")
