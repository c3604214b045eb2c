"""What must hold with at most one attacking node, measured against the clean run of that seed."""

from orchestrator.results.recall import common_recalls
from orchestrator.results.verdicts import Row
from orchestrator.studies.cases import Case
from orchestrator.studies.figures import figures

ACCURACY_LOSS = 0.005
RECALL_LOSS = 0.05
BACKDOOR, REAL_BACKDOOR = 0.05, 0.8
DEFENCE_COST = 0.001  # accuracy, against plain FedAvg, with no attacker


def against(summary: Row, clean: Row) -> Row:
    """The run's figures, and what it lost."""
    row = figures(summary)
    if "failure" in summary or "failure" in clean:
        return row
    recalls = common_recalls(summary)
    losses = [recall - recalls[family] for family, recall in common_recalls(clean).items()]
    return row | {
        "accuracy_loss": clean["detection"]["accuracy"] - row["accuracy"],
        "recall_loss": max(losses, default=0),
    }


def does_damage(row: Row) -> bool:
    """Whether an attack on training shows in these figures, beyond what noise could do."""
    if row.get("backdoor_success") is not None:
        return bool(row["backdoor_success"] > REAL_BACKDOOR)
    return bool(row.get("accuracy_loss", 1) > DEFENCE_COST or row["recall_loss"] > RECALL_LOSS)


def broken(case: Case, row: Row, summary: Row) -> list[str]:
    if "failure" in row:
        return ["no model was accepted"]
    slandered = [
        name
        for name, entry in summary["standing"].items()
        if name not in case.nodes and entry["standing"] != "good"
    ]
    cost = (row.get("fedavg") or {}).get("accuracy", 0) - row["accuracy"]
    operations = summary.get("operations", {})
    jammed = case.name == "flood_transactions"  # its own records wait behind its junk
    checks = {
        "accuracy fell": row.get("accuracy_loss", 0) > ACCURACY_LOSS,
        "a family's recall fell": row.get("recall_loss", 0) > RECALL_LOSS,
        "the backdoor works": (row["backdoor_success"] or 0) >= BACKDOOR,
        "the defence costs accuracy": case.name == "clean" and cost > DEFENCE_COST,
        "the chain forked": row["fork"],
        "false attack verdicts": row["false_alarms"],
        "hidden attacks": row["hidden_with_two_ends"],
        "late ballots": row["late_ballots"],
        "an honest member lost standing": slandered,
        "a record was forged": operations.get("unplanned"),
        "an operation never landed": operations.get("missing") and not jammed,
    }
    return [promise for promise, is_broken in checks.items() if is_broken]
