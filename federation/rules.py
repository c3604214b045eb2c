"""The shipped aggregation rules, as import paths: naming one does not load Flower."""

RULES = {
    "peer_review": "federation.peer_review:PeerReview",
    "fedavg": "federation.fedavg:FedAvg",
    "fedprox": "federation.fedprox:FedProx",
    "median": "federation.median:Median",
    "trimmed_mean": "federation.trimmed_mean:TrimmedMean",
    "multi_krum": "federation.multi_krum:MultiKrum",
    "flad": "federation.flad:Flad",
}
