"""How many faults a set of validators survives, and how long their turns take."""

GATHER_MS = 150  # into each second, so that ballots cast on the second make that second's block


def quorum(validators: int) -> int:
    """ceil(2n/3). Two sets of 2f+1 need not share an honest validator unless n = 3f+1."""
    return -(-2 * validators // 3)


def faults_survived(validators: int) -> int:
    return (validators - 1) // 3


def block_due_ms(parent_timestamp: int) -> int:
    return (parent_timestamp + 1) * 1000 + GATHER_MS


def round_timeout_ms(first_ms: int, round: int) -> int:
    """Grows without bound, so it outlasts any network delay in the end, but never doubles."""
    return first_ms + first_ms * round // 2


def worst_wait_ms(first_ms: int, validators: int) -> int:
    """The turns of f+1 proposers, each with its block period and a full timeout."""
    rounds = range(faults_survived(validators) + 1)
    return sum(1000 + round_timeout_ms(first_ms, round) for round in rounds)
