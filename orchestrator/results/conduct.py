"""What attackers tried in a run, and what the members, their nodes and the contract refused."""

from collections import Counter

from orchestrator.results.verdicts import Row


def attempts(summary: Row) -> list[str]:
    return [f"{a['node']} {a['deed']} ({a['count']}x)" for a in summary["attempts"]]


def refusals(summary: Row) -> list[str]:
    counts: Counter[tuple[str, str, str]] = Counter()
    for report in summary["training"]["rounds"]:
        counts.update((name, "update", reason) for name, reason in report["rejected"].items())
        counts.update(
            (name, "aggregate", "no majority endorsed it") for name in report["overruled"]
        )
    counts.update({(r["from"], "message", r["reason"]): r["count"] for r in summary["refusals"]})
    counts.update(
        {(r["member"], "transaction", r["error"]): r["count"] for r in summary["reverted"]}
    )
    for name, standing in summary["standing"].items():
        counts[name, "signatures", "ConflictProven"] = standing["proven_conflicts"]
    return [f"{who}'s {what}: {why} ({n}x)" for (who, what, why), n in counts.items() if n]
