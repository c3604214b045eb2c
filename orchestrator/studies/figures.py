"""One run's summary as a flat row of figures."""

from orchestrator.results.verdicts import Row

COMMON = 100  # held-out flows, from which a family's recall is more than noise


def common_recalls(summary: Row) -> dict[str, float]:
    detection = summary["detection"]
    return {
        f: recall for f, recall in detection["recall"].items() if detection["flows"][f] >= COMMON
    }


def figures(summary: Row) -> Row:
    if "failure" in summary:
        return {"failure": summary["failure"]}
    detection = summary["detection"]
    row = {key: detection[key] for key in ("accuracy", "false_positive_rate", "macro_f1")}
    row["worst_recall"] = min(common_recalls(summary).values(), default=None)
    row["backdoor_success"] = detection.get("backdoor_success")
    row["rejected_updates"] = sum(len(r["rejected"]) for r in summary["training"]["rounds"])
    if "windows" in summary:
        row |= {key: count for key, count in summary["windows"].items() if key != "total"}
        row["late_ballots"] = summary["ballots"]["late"]
        row["round_changes"] = summary["chain"]["round_changes"]
        row["fork"] = summary["fork"]
        row["head"] = max(summary["nodes"].values(), key=lambda node: node["height"])["head"]
    return row
