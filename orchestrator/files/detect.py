"""The `detect` command: scores every flow of some files. Nothing is fitted to them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from nodes.detectors.card import Card
from nodes.errors import InputError
from nodes.incidents.judge import Judge
from nodes.incidents.rules import Policy, require_room, write_rules
from nodes.traffic import cic, layouts
from nodes.traffic.aliases import TIME
from nodes.traffic.labels import Labels
from nodes.traffic.scan import Expected, Scan, scans
from nodes.traffic.sheets import flow_files
from nodes.traffic.sources.recording import ReadAs, Recording, open_recordings, traffic_files
from orchestrator.files.attested import Attested, attested_model, known_services
from orchestrator.files.incidents import find_incidents, show_incidents
from orchestrator.files.listing import Row, file_row, show_files, show_json, some
from orchestrator.files.tally import FamilyTally
from orchestrator.files.windows import FileTimes, Windows
from orchestrator.folder import RunFolder, require_new
from orchestrator.progress import Progress
from orchestrator.terminal.console import live_progress, percent, say, table

MOST_SPANS = 20


def detect(
    run: Path,
    files: Sequence[Path],
    label: str | None,
    as_json: bool,
    rules: Path | None = None,
    policy: Policy | None = None,
    read_as: ReadAs = "auto",
    report: Path | None = None,
) -> None:
    if report:
        require_new(report)
    if rules:
        require_room(rules)
    paths = traffic_files(files)
    folder = RunFolder.open(run)
    model = attested_model(folder)
    card, seconds = model.ensemble.card, model.scenario.chain.window_seconds
    recordings = open_recordings(paths, read_as, label=label or model.scenario.data.label)
    _require_kind(card, paths, recordings)
    if card.feature_set != "portable":
        if rules:
            raise InputError(
                f"--rules: the model of {run} reads tables without addresses. Rules need a "
                "capture, flow export or flow log, and a run without --data."
            )
        with live_progress() as progress:
            result = score(model, paths, label, progress)
        (show_json if as_json else _show)(result)
        _write_report(report, result, result["window_seconds"])
        return

    judge, services = Judge(model.ensemble, seconds), known_services(folder, model.scenario)
    with live_progress() as progress:
        found = find_incidents(judge, list(recordings.values()), services, progress)
    result = {"model": _model_row(model), **found.result}
    if rules:
        written, withheld = write_rules(rules, found.incidents, seconds, policy or Policy())
        result |= {"rules": list(map(str, written)), "rules_withheld": withheld}
    if as_json:
        show_json(result)
    else:
        _show_model(result["model"])
        show_incidents(result)
    _write_report(report, result, seconds)


def _write_report(path: Path | None, result: Row, seconds: int) -> None:
    if path:
        from orchestrator.report.detect import write_detect_page

        write_detect_page(path, result, seconds)
        say(f"The report is in {path}.", stderr=True)


def _require_kind(card: Card, paths: Sequence[Path], recordings: Mapping[Path, Recording]) -> None:
    for path in paths:
        if path in recordings and card.feature_set != "portable":
            raise InputError(
                f"{path}: use a run that was trained without --data. As {recordings[path].title}, "
                f"this file lacks the `{card.feature_set}` features that this run's model reads."
            )
        if path not in recordings and card.feature_set == "portable":
            layout = scans(path, None)[0].title
            raise InputError(
                f"{path}: to score this table, train on files like it with `run --data`. This "
                "run's model reads captures, flow exports and flow logs: as "
                f"{layout}, the file lacks its `portable` features."
            )


def _model_row(model: Attested) -> Row:
    return {"round": model.round, "sha256": model.sha256, "layouts": model.layouts}


def score(model: Attested, files: Sequence[Path], label: str | None, progress: Progress) -> Row:
    ensemble, card = model.ensemble, model.ensemble.card
    expected = Expected(card.feature_set, card.features, model.scenario.data.label)
    every = [scan for file in flow_files(files) for scan in scans(file, label, expected)]
    readable = [_readable(scan, card.features) for scan in every]

    labels, families = Labels(), FamilyTally(ensemble)
    times = [FileTimes(scan.name) for scan in every]
    progress.stage("Scoring files", len(every))
    for done, (scan, names) in enumerate(zip(every, readable, strict=True)):
        for batch in scan.batches(names, labels, [TIME] if TIME in scan.headers else []):
            columns = batch.features
            if "protocol" in card.features and "protocol" not in columns:
                columns["protocol"] = cic.protocol(columns)
            features = np.stack([columns[name] for name in card.features], axis=1)
            flagged = families.add(features, batch.labels)
            if TIME in batch.cells:
                times[done].add(batch.cells[TIME], flagged)
            progress.advance(done, f"{sum(scan.flows for scan in every):,} flows")

    windows = Windows(times, model.scenario.chain.window_seconds)
    flows, named = sum(scan.flows for scan in every), families.named()
    attacks = windows.attacks(card.thresholds)
    notes = [note for scan in every for note in _notes(model, scan)] + windows.notes
    detection = families.detection(labels.names)
    return {
        "model": _model_row(model),
        "files": [file_row(scan) for scan in every],
        "notes": list(dict.fromkeys(notes)),
        "flows": flows,
        "damaged_rows": sum(scan.damaged_rows for scan in every),
        "flagged": sum(named.values()),
        "families": named,
        "window_seconds": windows.seconds,
        "windows": len(windows),
        "attack_windows": sum(span["windows"] for span in attacks),
        "attacks": attacks,
        "flows_without_time": flows - windows.flows,
    } | ({"detection": detection} if detection else {})


def _readable(scan: Scan, features: Sequence[str]) -> list[str]:
    """The columns to read, from which all of the model's features follow."""
    missing = [name for name in features if name not in scan.headers]
    clues = set(cic.PROTOCOL_CLUES)
    if (
        missing == ["protocol"]
        and scan.title.startswith(layouts.VERSION_3)
        and clues <= {*features}
    ):
        return [name for name in features if name != "protocol"]
    if missing:
        raise InputError(
            f"{scan.name}: lacks {len(missing)} of the model's {len(features)} features: "
            f"{some(missing)}. Give a file with the columns that the run was trained on, or train "
            "on files like this one."
        )
    return list(features)


def _notes(model: Attested, scan: Scan) -> list[str]:
    features, notes = model.ensemble.card.features, []
    if model.layouts and scan.title not in model.layouts:
        notes.append(
            f"The extractor differs: the model was trained on {' and '.join(model.layouts)}, and "
            f"this is {scan.title}. They measure differently, so expect more errors."
        )
    if "protocol" in features and "protocol" not in scan.headers:
        notes.append("With no Protocol column, TCP was told from UDP by the initial window sizes.")
    if words := [scan.headers[n] for n in features if n in scan.headers and scan.holds_words(n)]:
        notes.append(f"Words, read as codes: {some(words)}.")
    return notes


def _show_model(model: Row) -> None:
    say(f"The model of round {model['round']}, attested as {model['sha256'][:16]}", "bold")


def _show(result: Row) -> None:
    flows = result["flows"]
    _show_model(result["model"])
    show_files(result["files"])
    for note in result["notes"]:
        say(note, "yellow")
    say()
    named = ", ".join(f"{count:,} as {name}" for name, count in result["families"].items())
    share = percent(result["flagged"] / flows)
    say(f"Flagged {result['flagged']:,} of {flows:,} flows ({share}){': ' * bool(named)}{named}.")
    _show_windows(result)
    if "detection" in result:
        _show_detection(result["detection"])


def _show_windows(result: Row) -> None:
    if not result["windows"]:
        say("No flow has a date and time that can be read, so there are no windows.")
        return
    say(f"{result['attack_windows']:,} of {result['windows']:,} windows with flows are attacked.")
    if result["flows_without_time"]:
        say(f"{result['flows_without_time']:,} flows have no readable time and are in no window.")
    if attacks := result["attacks"]:
        rows = [
            (span["start"], *(f"{span[key]:,}" for key in ("windows", "flagged", "flows")))
            for span in attacks[:MOST_SPANS]
        ]
        table(("From", "Windows", "Flagged", "Flows"), rows)
    if len(attacks) > MOST_SPANS:
        say(f"... and {len(attacks) - MOST_SPANS:,} more, which --json lists.")


def _show_detection(detection: Row) -> None:
    say()
    say(f"Against the labels of {sum(detection['flows'].values()):,} flows", "bold")
    false_positives = percent(detection["false_positive_rate"]) or "unknown (no benign flows)"
    naming = f", macro-F1 {detection['macro_f1']:.3f}" * bool(detection["recall"])
    say(f"Accuracy {percent(detection['accuracy'])}, false positives {false_positives}{naming}.")
    rows = [
        (
            name,
            f"{detection['flows'][name]:,}",
            percent(recall),
            "never seen in training" * (name in detection["unseen"]),
        )
        for name, recall in detection["recall"].items()
    ]
    if rows:
        table(("Family", "Flows", "Flagged", ""), rows)
