"""The short result that a run ends with, drawn from its summary."""

from pathlib import Path

from orchestrator.results.conduct import attempts, refusals
from orchestrator.results.recall import COMMON
from orchestrator.results.verdicts import Row, spans
from orchestrator.scenario.schema import Scenario
from orchestrator.terminal.console import counted, percent, say, table
from orchestrator.terminal.verdicts import span_label, verdict_label

MOST_SPANS = 40


def show_result(scenario: Scenario, summary: Row, folder: Path) -> None:
    for section in (_timeline, _detection, _maintenance, _conduct, _ledger):
        section(scenario, summary)
    say(f"The run is in {folder}. See its ballots: signalbox verdicts {folder} --window N")
    if scenario.maintenance:
        say(f"See its maintenance records: signalbox maintenance {folder}")


def _heading(text: str) -> None:
    say()
    say(text, "bold")


def _where(scenario: Scenario, links: list[str]) -> str:
    return "all links" if len(links) == len(scenario.links) > 1 else ", ".join(links)


def _timeline(scenario: Scenario, summary: Row) -> None:
    def plain(span: Row) -> Row:
        families = sorted({family for names in span["flooded"].values() for family in names})
        flood = f"{' + '.join(families)} on {_where(scenario, list(span['flooded']))}"
        surge = "traffic jam" if scenario.vanet else "benign surge"
        injected = [flood] * bool(families) + [surge] * span["surge"]
        shown = ("verdict", "scope", "final", "family", "reporters", "silent")
        return {key: span[key] for key in shown} | {"injected": ", ".join(injected) or "-"}

    rows = spans(
        {"window": window} | row
        for span in summary["verdicts"]
        for row in [plain(span)]
        for window in range(span["start"], span["end"])
    )
    _heading(f"Verdicts on chain ({summary['traffic']} traffic)")
    table(
        ("Windows", "Injected", "Verdict", "Family", "Voted attack", "Silent"),
        [
            (
                span_label(s),
                s["injected"],
                verdict_label(s),
                s["family"],
                s["reporters"],
                s["silent"],
            )
            for s in rows[:MOST_SPANS]
        ],
    )
    if len(rows) > MOST_SPANS:
        say(f"... and {len(rows) - MOST_SPANS} more rows, which `verdicts` shows.")
    say()
    for flood in summary["floods"]:
        seconds = flood["seconds_to_verdict"]
        verdict = "no attack verdict" if seconds is None else f"attack verdict after {seconds} s"
        if seconds is None and all(len(scenario.ends(link)) == 1 for link in flood["links"]):
            verdict += " (nor can there be one, with one member end)"
        say(
            f"{flood['family']} on {_where(scenario, flood['links'])}: {verdict}, "
            f"{flood['confirmed']} of {flood['windows']} windows confirmed."
        )
    windows, ballots = summary["windows"], summary["ballots"]
    keys = ("attacked", "missed", "hidden", "undecided", "false_alarms", "false_suspicions")
    counts = ", ".join(f"{windows[key]} {key.replace('_', ' ')}" for key in keys)
    say(
        f"{windows['total']} windows: {counts}. {ballots['late']} of {ballots['due']} ballots late."
    )
    if windows["missed"] or windows["hidden"]:
        say("Missed: a flood between two members got no attack verdict. Hidden: called clear.")


def _detection(scenario: Scenario, summary: Row) -> None:
    detection = summary["detection"]
    flows = sum(detection["flows"].values())
    _heading(f"Detection on {flows:,} held-out flows ({summary['traffic']} traffic)")
    models = {
        name if ":" in name else name.upper(): figures  # a user's own is module:Class
        for name, figures in detection["detectors"].items()
    }
    models["Ensemble"] = detection
    models |= {f"{name} alone": figures for name, figures in summary["alone"].items()}
    table(
        ("Model", "Accuracy", "False positives", "Macro-F1"),
        [
            (
                name,
                percent(f["accuracy"]),
                percent(f["false_positive_rate"]),
                f"{f['macro_f1']:.3f}",
            )
            for name, f in models.items()
        ],
    )
    say("An ensemble's macro-F1 includes the namer of families; a single detector's does not.")
    say()
    recalls = (
        f"{family} {percent(recall, 1)}" + f" (of {count})" * (count < COMMON)
        for family, recall in detection["recall"].items()
        for count in [detection["flows"][family]]
    )
    say(f"Recall: {', '.join(recalls)}.")
    say(f"{percent(detection['overlap'])} of these flows have a twin in training.")
    if not detection["finite"]:
        say("The model's weights are not finite, so no member watched with it.", "yellow")
    if "backdoor_success" in detection:
        say(f"The backdoor works on {percent(detection['backdoor_success'])} of triggered flows.")
    for source in summary["data"]:
        if source["damaged_rows"]:
            say(f"{source['path']}: left out {counted(source['damaged_rows'], 'damaged row')}.")
    for note in summary.get("data_notes", ()):
        say(note, "yellow")


def _maintenance(scenario: Scenario, summary: Row) -> None:
    if "operations" not in summary:
        return
    operations, ledger = summary["operations"], summary["maintenance"]
    source = "your" if scenario.maintenance and scenario.maintenance.operations else "generated"
    _heading(f"Maintenance ({source} operations)")
    attacked = scenario.attackers or scenario.timeline.floods
    runs = {
        "With the attack" if attacked else "No attack": operations,
        "Without it": operations["without_attack"],
    }
    table(
        ("Run", "Planned", "Landed once", "Mean delay", "Median", "95th percentile", "Longest"),
        [
            (
                name,
                *(f"{run[key]:,}" for key in ("planned", "once")),
                *(
                    [f"{seconds:g} s" for seconds in run["delay"].values()]
                    if run["delay"]
                    else "----"
                ),
            )
            for name, run in runs.items()
            if run
        ],
    )
    say()
    if operations["missing"]:
        say(f"{counted(operations['missing'], 'operation')} never landed.", "yellow")
    if operations["unplanned"]:
        say(f"The chain also holds {counted(operations['unplanned'], 'other record')}.", "yellow")
    for problem in ledger["bad_signatures"]:
        say(problem, "red")
    say("A delay ends at the date of the record's block, which is a whole second.")


def _conduct(scenario: Scenario, summary: Row) -> None:
    tried, refused = attempts(summary), refusals(summary)
    if not (scenario.attackers or refused):
        return
    _heading("Conduct")
    for label, lines in (("Tried:  ", tried), ("Refused:", refused)):
        for line in lines:
            say(f"{label} {line}")
    standings = (f"{name} {entry['standing']}" for name, entry in summary["standing"].items())
    say(f"Standing: {', '.join(standings)}.")


def _ledger(scenario: Scenario, summary: Row) -> None:
    _heading("Ledger")
    chain, model = summary["chain"], summary["models"][-1]
    say(f"The model of round {model['round']} is in force, attested as {model['sha256'][:16]}.")
    if chain["external"]:
        say("The contract is on the external chain; genesis.json has its address.")
        return
    heads: dict[tuple[int, str], list[str]] = {}
    for name, node in summary["nodes"].items():
        heads.setdefault((node["height"], node["head"]), []).append(name)
    for (height, head), names in heads.items():
        who = f"All {len(names)} replicas end" if len(heads) == 1 else f"{', '.join(names)} ended"
        say(f"{who} at block {height}, {head}.")
    for name in summary["lost"]:
        say(f"Ray lost {name} and could not restart it, so the others went on alone.", "yellow")
    if chain["round_changes"]:
        say(f"Consensus needed {counted(chain['round_changes'], 'round change')}.")
    for halt in chain["halts"]:
        until = "and never resumed" if halt["seconds"] is None else f"for {halt['seconds']} s"
        say(
            f"The chain halted at window {halt['start']} {until}: no quorum agreed in time.",
            "yellow",
        )
