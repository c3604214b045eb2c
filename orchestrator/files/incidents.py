"""`detect` on an operator's own files: incidents, and the rules that are proposed for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nodes.incidents.incident import Incident, Incidents
from nodes.incidents.judge import Judge
from nodes.traffic.baseline import Service, excused
from nodes.traffic.pairing import flows_of
from nodes.traffic.sources.recording import Recording
from orchestrator.files.listing import Row
from orchestrator.progress import Progress
from orchestrator.terminal.console import counted, say, table

MOST_SHOWN = 20


@dataclass(frozen=True)
class Findings:
    result: Row
    incidents: list[Incident]


def find_incidents(
    judge: Judge, recordings: Sequence[Recording], services: Sequence[Service], progress: Progress
) -> Findings:
    """Takes all the files for one link, so that a capture may come in pieces."""
    tracked = Incidents(judge.seconds)
    totals = dict.fromkeys(("flows", "flagged", "windows", "attack_windows"), 0)
    incidents: list[Incident] = []
    progress.stage("Scoring files")
    for flows in flows_of(recordings, judge.seconds):
        flagged, findings = judge.read(excused(flows, services))
        incidents += tracked.add(findings)
        totals["flows"] += int(flows["weight"].sum())
        totals["flagged"] += int(flows["weight"][flagged].sum())
        totals["windows"] += len(np.unique(flows["window"]))
        totals["attack_windows"] += len({finding.window for finding in findings})
    incidents = sorted([*incidents, *tracked.open.values()], key=lambda i: (i.first, i.target))
    result = {
        "files": [
            {"path": r.name, "layout": r.title, "records": r.records, "damaged": r.damaged}
            for r in recordings
        ],
        "notes": [f"{r.name}: {note}" for r in recordings for note in r.notes],
        **totals,
        "incidents": [incident.report(judge) for incident in incidents],
    }
    return Findings(result, incidents)


def show_incidents(result: Row) -> None:
    table(
        ("File", "Format", "Records"),
        [(file["path"], file["layout"], f"{file['records']:,}") for file in result["files"]],
    )
    for note in result["notes"]:
        say(note, "yellow")
    incidents = result["incidents"]
    say()
    say(
        f"{counted(len(incidents), 'incident').capitalize()}: {result['attack_windows']:,} of "
        f"{result['windows']:,} windows with flows are attacked. "
        f"Flagged {result['flagged']:,} of {result['flows']:,} flows."
    )
    for incident in incidents[:MOST_SHOWN]:
        _show(incident)
    if len(incidents) > MOST_SHOWN:
        say(f"... and {len(incidents) - MOST_SHOWN:,} more, which --json lists.")
    if result.get("rules"):
        say()
        say(f"Proposed rules, not applied, are in {Path(result['rules'][0]).parent}.")


def _show(incident: Row) -> None:
    sources = (f"{s['address']} ({s['packets']:,})" for s in incident["top_sources"])
    features = (
        f"{f['feature']} {f['value']:,.10g} (usually {f['usual']:,.10g})"
        for f in incident["features"]
    )
    say()
    say(f"{incident['family']} flood on {incident['target']}", "bold red")
    lines = {
        "When": f"{incident['start']} to {incident['end']}, "
        f"{counted(incident['windows'], 'window')}",
        "Rate": f"{incident['rate']:,.0f} flagged {incident['measure']} a second at the peak, "
        f"against a threshold of {incident['threshold']:,.0f}",
        "Volume": f"{incident['packets']:,} packets, {incident['bytes']:,} bytes",
        "Sources": f"{incident['sources']:,} in one window. Most packets: {', '.join(sources)}",
        "Because": ", ".join(features),
    }
    for label, line in lines.items():
        say(f"  {label:8} {line}")
