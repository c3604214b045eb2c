"""`detect` on an operator's own files: incidents, and the rules that are proposed for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nodes.incidents.incident import Incident, Incidents, moment
from nodes.incidents.judge import MOST_NEAR, Finding, Judge
from nodes.traffic.baseline import Service, excused
from nodes.traffic.pairing import flows_of
from nodes.traffic.sources.recording import Recording
from orchestrator.files.listing import Row, some
from orchestrator.progress import Progress
from orchestrator.terminal.console import counted, say, table

MOST_SHOWN = 20
MOST_BELOW = 5


@dataclass(frozen=True)
class Findings:
    result: Row
    incidents: list[Incident]


def find_incidents(
    judge: Judge, recordings: Sequence[Recording], services: Sequence[Service], progress: Progress
) -> Findings:
    """Takes all the files for one link, so that a capture may come in pieces."""
    tracked = Incidents(judge.seconds)
    totals = dict.fromkeys(("flows", "flagged", "excused", "windows", "attack_windows"), 0)
    incidents: list[Incident] = []
    closest: dict[str, Finding] = {}
    progress.stage("Scoring files")
    for flows in flows_of(recordings, judge.seconds):
        judged = excused(flows, services)
        flagged, findings, near = judge.survey(judged)
        closest = _peaks([*closest.values(), *near])
        totals["excused"] += int(flows["weight"][judged["answered"] & ~flows["answered"]].sum())
        incidents += tracked.add(findings)
        totals["flows"] += int(flows["weight"].sum())
        totals["flagged"] += int(flows["weight"][flagged].sum())
        totals["windows"] += len(np.unique(flows["window"]))
        totals["attack_windows"] += len({finding.window for finding in findings})
    incidents = sorted([*incidents, *tracked.open.values()], key=lambda i: (i.first, i.target))
    attacked = {incident.target for incident in incidents}
    below = [finding for target, finding in closest.items() if target not in attacked]
    result = {
        "files": [
            {"path": r.name, "layout": r.title, "records": r.records, "damaged": r.damaged}
            for r in recordings
        ],
        "notes": [f"{r.name}: {note}" for r in recordings for note in r.notes],
        **totals,
        "incidents": [incident.report(judge) for incident in incidents],
        "below_threshold": [
            {
                "target": finding.target,
                "family": judge.family(finding.sample),
                "time": moment(finding.window * judge.seconds),
                "measure": finding.measure,
                "rate": round(finding.rate, 1),
                "threshold": round(finding.threshold, 1),
            }
            for finding in below[:MOST_BELOW]
        ],
        "services": list(dict.fromkeys(map(str, services))),
    }
    return Findings(result, incidents)


def _peaks(findings: Sequence[Finding]) -> dict[str, Finding]:
    """Of the targets that came closest to their thresholds, the closest first."""
    peaks: dict[str, Finding] = {}
    for finding in sorted(findings, key=lambda finding: -finding.excess):
        if len(peaks) < MOST_NEAR:
            peaks.setdefault(finding.target, finding)
    return peaks


def excuses(result: Row) -> str:
    return (
        f"Excused {counted(result['excused'], 'unanswered flow')} as ordinary for the run's "
        f"one-way services: {some(result['services'], '; ')}."
    )


def explained(incident: Row) -> dict[str, list[str]]:
    """The lines under each heading, for the terminal and the page alike."""
    sources = (f"{s['address']} ({s['packets']:,})" for s in incident["top_sources"])
    windows, bits = counted(incident["windows"], "window"), incident["bits_per_second"]
    power = min((len(str(bits)) - 1) // 3, 4)
    bit_rate = f"{round(bits / 1000**power, 1):g} {('', 'k', 'M', 'G', 'T')[power]}bit/s"
    return {
        "When": [f"{incident['start']} to {incident['end']}, {windows}"],
        "Traffic": [f"{v['text']} ({v['share']:.0%} of the packets)" for v in incident["vectors"]],
        "Peak": [
            _against(incident),
            f"{incident['packets_per_second']:,} packets a second, {bit_rate}",
        ],
        "Volume": [f"{incident['packets']:,} packets, {incident['bytes']:,} bytes"],
        "Sources": [f"{incident['sources']:,} in one window. Most packets: {', '.join(sources)}"],
        "Because": [reason["text"] for reason in incident["features"]],
    }


def near_miss(row: Row) -> str:
    return f"{row['family']} on {row['target']} at {row['time']}: {_against(row)}"


def _against(row: Row) -> str:
    return (
        f"{row['rate']:,.0f} flagged {row['measure']} a second, "
        f"against a threshold of {row['threshold']:,.0f}"
    )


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
    if result["services"]:
        say(excuses(result))
    for incident in incidents[:MOST_SHOWN]:
        _show(incident)
    if len(incidents) > MOST_SHOWN:
        say(f"... and {len(incidents) - MOST_SHOWN:,} more, which --json lists.")
    if result["below_threshold"]:
        say()
        say("Below the threshold, at their peaks", "bold yellow")
        for row in result["below_threshold"]:
            say(f"  {near_miss(row)}")
    if "rules" in result:
        _show_rules(result)


def _show(incident: Row) -> None:
    say()
    say(f"{incident['family']} flood on {incident['target']}", "bold red")
    for label, lines in explained(incident).items():
        for place, line in enumerate(lines):
            say(f"  {'' if place else label:8} {line}")


def _show_rules(result: Row) -> None:
    say()
    for line in result["rules_withheld"]:
        say(line, "yellow")
    if result["rules"]:
        say(f"Proposed rules, not applied, are in {Path(result['rules'][0]).parent}.")
    else:
        why = "no rule would help" if result["incidents"] else "there is no incident"
        say(f"No rules were written: {why}.")
