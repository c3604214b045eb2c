"""Which families have enough held-out flows to be judged by."""

from orchestrator.results.verdicts import Row

COMMON = 100  # held-out flows, from which a family's recall is more than noise


def common_recalls(summary: Row) -> dict[str, float]:
    detection = summary["detection"]
    return {
        f: recall for f, recall in detection["recall"].items() if detection["flows"][f] >= COMMON
    }
