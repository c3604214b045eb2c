from orchestrator import api
from orchestrator.terminal.scenario import show_scenario


def test_check_counts_attackers_by_member_and_names_what_never_starts(capsys):
    settings = {
        "attackers": [{"node": "MT", "does": does} for does in ("flip_labels", "hide_attacks")],
        "timeline": {
            "windows": 30,
            "floods": [{"start": 29, "end": 35}, {"family": "LDAP", "start": 30, "end": 70}],
            "surges": [{"start": 90, "end": 100}],
        },
    }
    show_scenario(api.load("five_node", settings).resolve())
    lines = capsys.readouterr().out.splitlines()
    assert "2 floods, 1 surge, 1 attacker with 2 behaviours." in " ".join(lines)
    assert [line for line in lines if "never starts" in line] == [
        "The LDAP flood at window 30 never starts: the last window is 29.",
        "The surge at window 90 never starts: the last window is 29.",
    ]
