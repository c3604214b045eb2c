"""A long run's page from a short run's data, as a real run of that length takes too long."""

import random
from math import ceil

from orchestrator.folder import RunFolder, read_json
from orchestrator.report.ledger import ledger_data
from orchestrator.report.run import page_of
from orchestrator.results.chain import open_chain


def tiled_page(run, windows):
    """Hashes and seals are fresh, and counts are shifted, so that no tile compresses better."""
    with open_chain(RunFolder.open(run)) as chain:
        scenario, ledger = chain.papers.scenario, ledger_data(chain)
    summary, chance = read_json(run / "summary.json"), random.Random(0)
    width, height = scenario.timeline.windows, len(ledger["blocks"])
    tiles = [(tile * width, tile * height) for tile in range(ceil(windows / width))]

    def fresh(digits):
        return chance.randbytes(len(digits) // 2).hex()

    def shifted(link, flagged, total, threshold):
        more = chance.randrange(20)
        return link, flagged + more, total + more + chance.randrange(20), threshold + more

    ledger["ballots"] = [
        (window + right, *cast, block + up, fresh(transaction), [shifted(*c) for c in counts])
        for right, up in tiles
        for window, *cast, block, transaction, counts in ledger["ballots"]
        if window + right < windows
    ]
    ledger["blocks"] = [
        (number + up, time + right, fresh(hash), *rest, [(s, fresh(seal)) for s, seal in seals])
        for right, up in tiles
        for number, time, hash, *rest, seals in ledger["blocks"]
    ]
    ledger["events"] = [
        event
        | {"block": event["block"] + up, "transaction": fresh(event["transaction"])}
        | {"values": {k: v + right if k == "window" else v for k, v in event["values"].items()}}
        for right, up in tiles
        for event in ledger["events"]
    ]
    for entry in (*ledger["seats"], *ledger["links"]):
        entry["end"] = windows
    summary["windows"]["total"] = windows
    summary["verdicts"] = [
        span | {"start": span["start"] + right, "end": min(span["end"] + right, windows)}
        for right, _ in tiles
        for span in summary["verdicts"]
        if span["start"] + right < windows
    ]
    timeline = scenario.timeline.model_copy(update={"windows": windows})
    scenario = scenario.model_copy(update={"timeline": timeline})
    return page_of(run.name, scenario, summary, ledger, fork=False)
