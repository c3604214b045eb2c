"""The `stress` command: every attacker in turn, judged by the promises."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from nodes.errors import InputError
from orchestrator.folder import FORMAT, REPORT, write_json
from orchestrator.report.page import write_page
from orchestrator.report.studies import stress_page
from orchestrator.results.conduct import attempts, refusals
from orchestrator.results.verdicts import Row
from orchestrator.scenario.file import ScenarioFile
from orchestrator.scenario.mistakes import suggest
from orchestrator.scenario.vetting import vet
from orchestrator.studies.batch import Variant, batch
from orchestrator.studies.cases import NAMES, Case, cases, cases_beyond
from orchestrator.studies.promises import against, broken, does_damage
from orchestrator.terminal.console import say
from orchestrator.terminal.stress import show_stress

FULL_SEEDS = 3


def stress(
    file: ScenarioFile, full: bool, only: Sequence[str], out: Path | None, resume: bool
) -> bool:
    """True if every promise held."""
    for name in only:
        if name not in NAMES:
            raise InputError(f"--only {name}: there is no such case. {suggest(name, NAMES)}")
    scenario = vet(file)
    seeds = range(scenario.seed, scenario.seed + (FULL_SEEDS if full else 1))
    promised = [
        case
        for seed in seeds
        for case in cases(scenario, seed, full)
        if not only or case.name in ("clean", *only)
    ]
    every = promised + ([] if only else list(cases_beyond(scenario)))

    variants = {}
    for number, case in enumerate(every):
        label = f"{case.name} {' '.join(case.nodes)}".strip()
        variants[number, "defended"] = Variant(label, case.settings)
        if case.layer in ("none", "training") and number < len(promised):
            plain = case.settings | {"training.aggregation": "fedavg"}
            variants[number, "fedavg"] = Variant(f"{label} under fedavg", plain, watch=False)

    with batch(file, "stress", list(variants.values()), out, resume) as (folder, results):
        summaries = dict(zip(variants, results, strict=True))
        clean = {case.seed: number for number, case in enumerate(every) if case.name == "clean"}
        rows = [_judge(case, n, clean[case.seed], summaries) for n, case in enumerate(every)]
        report: Row = {
            "format": FORMAT,
            "passed": all(row["passed"] for row in rows[: len(promised)]),
            "traffic": scenario.traffic_kind,
            "rule": scenario.training.aggregation.rule,
            "cases": rows[: len(promised)],
            "beyond": rows[len(promised) :],
        }
        write_json(folder / "stress.json", report)
        if not (folder / REPORT).exists():
            write_page(folder / REPORT, stress_page(folder.resolve().name, report))
    show_stress(report, folder / "stress.json")
    say(f"Open {folder / REPORT} in a browser to see the matrix.")
    return bool(report["passed"])


def _judge(case: Case, number: int, clean: int, summaries: dict[tuple[int, str], Row]) -> Row:
    summary = summaries[number, "defended"]
    row = against(summary, summaries[clean, "defended"])
    if (number, "fedavg") in summaries:
        row["fedavg"] = against(summaries[number, "fedavg"], summaries[clean, "fedavg"])
        row["fedavg"]["damaged"] = does_damage(row["fedavg"])
    promises = broken(case, row, summary)
    if "failure" not in summary:
        row |= {"attempts": attempts(summary), "refusals": refusals(summary)}
    return {"name": case.name, "passed": not promises, "broken": promises} | asdict(case) | row
