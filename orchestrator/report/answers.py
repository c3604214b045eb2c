"""The five questions that a run's report opens with, answered in words."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from orchestrator.results.verdicts import Row
from orchestrator.scenario.schema import Scenario
from orchestrator.terminal.console import counted

MOST_LINES = 4
Tone = Literal["good", "warn", "bad", "plain"]


@dataclass(frozen=True)
class Answer:
    question: str
    answer: str
    tone: Tone
    lines: Sequence[str]


def few(lines: Iterable[str], most: int = MOST_LINES) -> list[str]:
    every = list(lines)
    return every if len(every) <= most else [*every[: most - 1], f"{len(every) - most + 1:,} more"]


def answers(scenario: Scenario, summary: Row, forked: bool) -> list[Answer]:
    return [
        _attack(summary),
        _where(summary),
        _how_soon(summary),
        _cheating(scenario, summary),
        _replicas(summary, forked),
    ]


def _count(spans: Iterable[Row]) -> int:
    return sum(span["end"] - span["start"] for span in spans)


def _attack(summary: Row) -> Answer:
    windows = summary["windows"]
    attack, suspected, undecided = (
        _count(span for span in summary["verdicts"] if span["verdict"] == verdict)
        for verdict in ("attack", "suspected", "undecided")
    )
    lines = [f"Agreed in {attack:,} of {counted(windows['total'], 'window')}"]
    if others := [
        f"{n:,} {w}" for n, w in ((suspected, "suspected"), (undecided, "undecided")) if n
    ]:
        lines.append(f"Besides those, {' and '.join(others)}")
    alarms = counted(windows["false_alarms"], "false alarm")
    lines.append(f"{counted(windows['attacked'], 'window').capitalize()} flooded, {alarms}")
    lines.append(_missed(summary, suspected))
    if windows["hidden"]:
        lines.append(f"{counted(windows['hidden'], 'flooded window')} called clear")
    question = "Was there an attack?"
    if attack:
        return Answer(question, "Yes", "bad", lines)
    if suspected or undecided:
        return Answer(question, "Suspected" if suspected else "Undecided", "warn", lines)
    if windows["hidden"]:
        return Answer(question, "None was seen", "warn", lines)
    return Answer(question, "No", "good", lines)


def _missed(summary: Row, suspected: int) -> str:
    if not (missed := summary["windows"]["missed"]):
        return "None missed"
    unagreed = [s for s in summary["verdicts"] if s["flooded"] and s["verdict"] != "attack"]
    verdicts = sorted({span["verdict"] for span in unagreed})
    if verdicts == ["suspected"] and missed == suspected == _count(unagreed):
        return f"{missed:,} missed: the same {missed:,} suspected"
    return f"{missed:,} missed: flooded, but {' or '.join(verdicts)}"


def _where(summary: Row) -> Answer:
    """From the verdicts alone, not from what was injected."""
    places: dict[tuple[bool, str], list[Row]] = {}
    for span in summary["verdicts"]:
        if span["scope"] == "network":
            places.setdefault((False, "network-wide"), []).append(span)
        elif span["scope"]:
            places.setdefault((False, ", ".join(span["links"])), []).append(span)
        elif span["verdict"] == "suspected":
            place = ", ".join(span["disputed"]) or f"links of {', '.join(span['reporters'])}"
            places.setdefault((True, place), []).append(span)

    def line(suspected: bool, place: str) -> str:
        spans = places[suspected, place]
        family = Counter(span["family"] for span in spans).most_common(1)[0][0] or "Flood"
        start, end, count = spans[0]["start"], spans[-1]["end"], _count(spans)
        when = f"window {start}" if count == 1 else f"windows {start} to {end - 1}"
        when = when if count == end - start else f"{count:,} of {when}"
        where = place if place == "network-wide" else f"on {place}"
        return f"{family} {'suspected ' * suspected}{where}, {when}"

    agreed = [place for suspected, place in places if not suspected]
    links = {name for place in agreed if place != "network-wide" for name in place.split(", ")}
    parts = ["Network-wide"] * ("network-wide" in agreed)
    parts += [*links] if len(links) < 2 else [f"{len(links)} links"]
    answer = " and ".join(parts) or ("Not agreed" if places else "Nowhere")
    agreed_first = sorted(places, key=lambda key: key[0])
    return Answer("Where?", answer, "plain", few(line(*key) for key in agreed_first))


def _how_soon(summary: Row) -> Answer:
    floods, question = summary["floods"], "How soon was it agreed?"
    delays = [flood["seconds_to_verdict"] for flood in floods]
    lines = few(
        f"{flood['family']} from window {flood['start']}: "
        + ("never agreed" if seconds is None else f"after {seconds} s")
        for flood, seconds in zip(floods, delays, strict=True)
    )
    agreed = [seconds for seconds in delays if seconds is not None]
    if not floods:
        return Answer(question, "No flood", "plain", ["The scenario injects none"])
    if not agreed:
        return Answer(question, "Never", "warn", lines)
    answer = (
        f"In {min(agreed)} s" if len({*agreed}) == 1 else f"In {min(agreed)} to {max(agreed)} s"
    )
    if len(agreed) < len(floods):
        return Answer(
            question, f"{len(agreed)} of {len(floods)} floods, {answer.lower()}", "warn", lines
        )
    return Answer(question, answer, "plain", lines)


def _cheating(scenario: Scenario, summary: Row) -> Answer:
    standing, question = summary["standing"], "Did anybody cheat?"
    cheated, doubted = (
        [name for name, entry in standing.items() if entry["standing"] == word]
        for word in ("cheated", "doubted")
    )
    nouns = {
        "proven_conflicts": "proven double signature",
        "refused_transactions": "improper transaction",
        "rejected_updates": "rejected update",
    }
    lines = [
        f"{name}: "
        + ", ".join(counted(n, noun) for key, noun in nouns.items() if (n := standing[name][key]))
        for name in (*cheated, *doubted)
    ] or [f"All {len(standing)} members keep good standing"]
    unproven = [name for name in scenario.nodes if name not in (*scenario.honest, *cheated)]
    if unproven:
        does = dict.fromkeys(a.does for a in scenario.attackers if a.node in unproven)
        lines.append(
            f"The scenario sets {', '.join(few(unproven))} to {', '.join(few(does))}. "
            "The chain holds no proof of it"
        )
    if cheated or doubted or unproven:
        lines += _disputes(scenario, summary)
    if cheated:
        return Answer(question, f"Yes, {', '.join(few(cheated))}", "bad", few(lines))
    if doubted:
        return Answer(question, f"Doubt on {', '.join(few(doubted))}", "warn", few(lines))
    if unproven:
        return Answer(question, "Not proven", "warn", lines)
    return Answer(question, "No", "good", lines)


def _disputes(scenario: Scenario, summary: Row) -> list[str]:
    """A fact and no blame: the chain cannot tell which end of a disputed link is right."""
    links = sorted({link for span in summary["verdicts"] for link in span["disputed"]})
    shared = [name for name in scenario.nodes if all(name in scenario.ends(x) for x in links)]
    if len(links) == 1:
        return [f"The only disputed link is {links[0]}"]
    if links and shared:
        return [f"{shared[0]} is an end of every disputed link ({', '.join(few(links))})"]
    return []


def _replicas(summary: Row, forked: bool) -> Answer:
    chain, question = summary["chain"], "Do the replicas agree?"
    if chain["external"]:
        return Answer(question, "External chain", "plain", ["Its blocks are taken on its word"])
    heads: dict[tuple[int, str], list[str]] = {}
    for name, node in summary["nodes"].items():
        heads.setdefault((node["height"], node["head"]), []).append(name)
    lines = few(
        f"{', '.join(few(names)) + ' at block' if len(heads) > 1 else 'Block'} {height:,}, "
        f"{head[:10]}\u2026"
        if head
        else f"The chain of {', '.join(names)} cannot be read"
        for (height, head), names in heads.items()
    )
    lines += few(
        f"Halted at window {halt['start']} "
        + ("for good" if halt["seconds"] is None else f"for {halt['seconds']} s")
        for halt in chain["halts"]
    )
    lines.append(counted(chain["round_changes"], "round change").capitalize())
    if forked:
        return Answer(question, "No, they forked", "bad", lines)
    if len(heads) > 1:
        return Answer(question, "Yes, but some lag", "warn", lines)
    return Answer(question, f"Yes, all {len(summary['nodes'])}", "good", lines)
