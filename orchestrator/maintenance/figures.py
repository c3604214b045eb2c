"""The summary's two keys on maintenance: what the chain holds, and how the plan fared."""

from collections import Counter, defaultdict
from functools import cache

import numpy as np

from contracts.maintenance import KINDS, Record
from orchestrator.maintenance.books import renamed
from orchestrator.maintenance.records import bad_signatures, member_names, record_rows
from orchestrator.maintenance.schedule import schedule
from orchestrator.maintenance.views import Views
from orchestrator.results.chain import RunChain
from orchestrator.results.verdicts import Row


def ledger_figures(chain: RunChain) -> Row:
    """From the chain alone, so `verify` can redo them."""
    rows = record_rows(chain)
    counts = Counter(row["operation"] for row in rows)
    return {
        "records": {kind.operation: counts[kind.operation] for kind in KINDS},
        "bad_signatures": bad_signatures(rows),
        "totals": Views(chain, rows).totals(),
    }


def landings(chain: RunChain) -> Row:
    """A delay runs from the second at which an operation is due to the date of its block."""
    names, time_of = member_names(chain), cache(chain.time_of)
    blocks: defaultdict[tuple[str, Record], list[int]] = defaultdict(list)
    for entry in chain.records:
        blocks[names[entry.author], renamed(entry.record, names)].append(entry.block)
    planned = [
        (chain.calendar.epoch + due, blocks.pop((operation.author, operation.record), []))
        for due, operation in schedule(chain.papers.scenario)
    ]
    delays = [time_of(landed[0]) - due for due, landed in planned if landed]
    return {
        "planned": len(planned),
        "once": sum(len(landed) == 1 for _, landed in planned),
        "missing": sum(not landed for _, landed in planned),
        "unplanned": sum(map(len, blocks.values())),
        "delay": {
            "mean": round(float(np.mean(delays)), 3),
            "median": int(np.percentile(delays, 50, method="inverted_cdf")),
            "p95": int(np.percentile(delays, 95, method="inverted_cdf")),
            "max": max(delays),
        }
        if delays
        else None,
    }
