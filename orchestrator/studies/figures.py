"""One run's summary as a flat row of figures."""

from orchestrator.results.recall import common_recalls
from orchestrator.results.verdicts import Row


def figures(summary: Row) -> Row:
    if "failure" in summary:
        return {"failure": summary["failure"]}
    detection = summary["detection"]
    row = {key: detection[key] for key in ("accuracy", "false_positive_rate", "macro_f1")}
    row["worst_recall"] = min(common_recalls(summary).values(), default=None)
    row |= {f"recall_{family}": recall for family, recall in detection["recall"].items()}
    row["backdoor_success"] = detection.get("backdoor_success")
    row["rejected_updates"] = sum(len(r["rejected"]) for r in summary["training"]["rounds"])
    if "windows" in summary:
        row |= {key: count for key, count in summary["windows"].items() if key != "total"}
        row["late_ballots"] = summary["ballots"]["late"]
        row["round_changes"] = summary["chain"]["round_changes"]
        row["fork"] = summary["fork"]
        row["head"] = max(summary["nodes"].values(), key=lambda node: node["height"])["head"]
    return row
