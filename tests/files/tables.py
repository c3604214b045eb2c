"""Small CICFlowMeter files in which a glance at the packet size tells the family."""

import numpy as np

HEADERS = (
    *("Timestamp", "Source Port", "Protocol", "Flow Duration", "Total Fwd Packets"),
    *("Total Backward Packets", "Total Length of Fwd Packets", "Total Length of Bwd Packets"),
    *("Init_Win_bytes_forward", "Init_Win_bytes_backward", "Flow IAT Mean", "Label"),
)


def rows(label, count, second=0, seed=0):
    random = np.random.default_rng([seed, second, len(label)])
    for duration, gap, size in random.integers(1, 400, (count, 3)).tolist():
        traffic = {
            "BENIGN": (6, duration, 5, 4, 200 + size, 900 + size, 8192, 256),
            "Syn": (6, duration, 2, 0, 0, 0, 5840, -1),
        }.get(label, (17, duration, 2, 0, 2000 + size, 0, -1, -1))
        port = 50000 + size if label == "BENIGN" else 389
        cells = (f"2018-11-03 10:00:{second:02}.25", port, *traffic, gap, label)
        yield dict(zip(HEADERS, cells, strict=True))


def write(path, *parts, without=(), renamed=None):
    headers = [header for header in HEADERS if header not in without]
    lines = [
        [(renamed or {}).get(header, header) for header in headers],
        *([row[header] for header in headers] for part in parts for row in part),
    ]
    path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    return path
