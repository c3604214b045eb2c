"""The report of a finished run."""

from pathlib import Path

from orchestrator.folder import RunFolder, read_json
from orchestrator.report.answers import answers
from orchestrator.report.ledger import ledger_data
from orchestrator.report.page import render, write_page
from orchestrator.results.chain import RunChain, open_chain
from orchestrator.results.conduct import attempts, refusals
from orchestrator.results.replicas import forked
from orchestrator.results.verdicts import Row
from orchestrator.scenario.schema import Scenario

SCRIPTS = ("model", "timeline", "map", "window", "detection", "training", "ledger", "run")
DRAWN = ("verdicts", "models", "standing", "reverted", "nodes", "training", "detection", "alone")


def write_run_page(folder: RunFolder) -> None:
    with open_chain(folder) as chain:
        write_page(folder.report, run_page(chain))


def run_page(chain: RunChain) -> str:
    folder = chain.papers.folder
    scenario, summary = chain.papers.scenario, read_json(folder.summary)
    stored = [name for name, node in summary["nodes"].items() if node["head"]]
    fork = chain.replica is not None and forked(stored, folder)
    return page_of(folder.path.resolve().name, scenario, summary, ledger_data(chain), fork)


def page_of(name: str, scenario: Scenario, summary: Row, ledger: Row, fork: bool) -> str:
    """Of the scenario, it holds no path and no URL: the latter may have an access key in it."""
    data = {key: summary[key] for key in DRAWN} | ledger
    data |= {"windows": scenario.timeline.windows, "halts": summary["chain"]["halts"]}
    return render(
        "run",
        SCRIPTS,
        data | {"injected": _injected(scenario)},
        name=name,
        scenario=scenario,
        summary=summary,
        files=[Path(source["path"]).name for source in summary["data"]],
        answers=answers(scenario, summary, fork),
        attempts=attempts(summary),
        refusals=refusals(summary),
    )


def _injected(scenario: Scenario) -> list[Row]:
    timeline = scenario.timeline

    def where(links: list[str]) -> str:
        return "all links" if len(links) == len(scenario.links) > 1 else ", ".join(links)

    rows: list[Row] = []

    def add(kind: str, start: int, end: int, text: str, **more: object) -> None:
        if start < timeline.windows:
            end = min(end, timeline.windows)
            rows.append({"kind": kind, "start": start, "end": end, "text": text, **more})

    for flood in timeline.floods:
        shape = f" ({flood.shape.replace('_', ' ')})" * (flood.shape != "steady")
        text = f"{flood.family} on {where(scenario.links_of(flood))}{shape}"
        add("flood", flood.start, flood.end, text, shorter=[flood.family])
    for surge in timeline.surges:
        kind = "Traffic jam" if scenario.vanet else f"Benign \u00d7{surge.factor:g}"
        text = f"{kind} on {where(scenario.links_of(surge))}"
        add("surge", surge.start, surge.end, text, shorter=[kind, kind.split()[-1]])
    for fault in scenario.faults:
        if fault.partition:
            rest = [n for n in scenario.nodes if all(n not in group for group in fault.partition)]
            groups = [group for group in (*fault.partition, rest) if group]
            text = "Split " + " | ".join(" ".join(group) for group in groups)
            add("fault", fault.start, fault.end, text, groups=groups)
        elif fault.crash:
            add("fault", fault.start, fault.end, f"{fault.crash} down", down=fault.crash)
        else:
            add(
                "fault", fault.start, fault.end, f"Poor {', '.join(fault.channels or ['channels'])}"
            )
    for change in scenario.changes:
        (kind,) = change.model_dump(exclude={"at"}, exclude_none=True)
        add("fault", change.at, change.at + 1, f"Motion: {kind.replace('_', ' ')} {change.node}")
    return rows
