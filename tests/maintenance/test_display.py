from orchestrator.maintenance.display import show_views
from orchestrator.maintenance.views import COLUMNS


def test_the_jobs_table_says_so_when_no_job_is_paid(capsys):
    show_views({"jobs": [dict.fromkeys(COLUMNS["jobs"]) | {"id": "J-2"}]}, "table")
    _, headers, _, row = capsys.readouterr().out.strip().splitlines()
    assert (headers.split(), row.split()) == (["Id", "Paid"], ["J-2", "no"])
