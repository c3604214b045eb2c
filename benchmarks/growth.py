"""How a run grows with its flows, its windows and its nodes: python -m benchmarks.growth [CASE...]

All on generated traffic, on Ray, from start to exit.
"""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.main_job import measure as whole_command


def _ring(nodes: int) -> list[str]:
    """As `region` is, but for the number of nodes and their links."""
    members = {f"N{number}": {"validator": number < 7} for number in range(nodes)}
    timeline = {"windows": 60, "floods": [{"start": 10, "end": 20}]}
    links = [f"N{number}-N{(number + 1) % nodes}" for number in range(nodes)]
    settings = {"nodes": members, "links": links, "timeline": timeline}
    return ["region", *(f"{key}={json.dumps(value)}" for key, value in settings.items())]


CASES = {
    "usual": ["five_node"],
    "flows": [
        *("five_node", "data.episodes=30000", "timeline.benign_rate=400"),
        *(f"timeline.floods.{flood}.rate=4000" for flood in (0, 1)),
    ],
    "windows": ["five_node", "timeline.windows=1200"],
    "5_nodes": _ring(5),
    "12_nodes": _ring(12),
    "region": ["region"],
}


def measure(*cases: str) -> dict[str, float]:
    figures = {}
    for case in cases or CASES:
        scenario, *settings = CASES[case]
        with tempfile.TemporaryDirectory() as out:
            options = [part for setting in settings for part in ("--set", setting)]
            cost, text = whole_command(
                "benchmarks.counted", "run", scenario, "--out", out, *options
            )
            summary = json.loads(Path(out, "summary.json").read_text())
        wrong = sum(summary["windows"][key] for key in ("missed", "false_alarms", "undecided"))
        cost |= json.loads(text.splitlines()[-1]) | {"wrong_windows": wrong}
        figures |= {f"{case}_{key}": value for key, value in cost.items()}
    return figures


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:]), indent=2))
