"""The command line, and at its end a line that counts the packets on the ledger's channels."""

import atexit
import json
from collections import Counter

from orchestrator.cli import main
from orchestrator.simulation.network import Network

if __name__ == "__main__":
    sent, send = Counter[str](), Network.send

    def counting(network, sender, packets, *when):
        sent.update(packets=len(packets), packet_bytes=sum(len(p.payload) for p in packets))
        send(network, sender, packets, *when)

    Network.send = counting
    atexit.register(lambda: print(json.dumps(sent)))
    main()
