"""Plays seeded fault schedules against the real consensus code. Run it from the repository."""

import argparse
import time

from tests.ledger.schedules import SIZES, play


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seeds", type=int, default=2500, help="for each number of validators")
    parser.add_argument("--validators", type=int, nargs="+", default=SIZES)
    options = parser.parse_args()
    if options.seeds < 1 or min(options.validators) < 1:
        parser.error("--seeds and --validators must be at least 1")

    seeds = range(options.first, options.first + options.seeds)
    started = time.perf_counter()
    print("validators  schedules  with a later round  a restart  equivocation  slowest healing")
    for validators in options.validators:
        outcomes = [play(seed, validators) for seed in seeds]
        print(
            f"{validators:10}  {len(outcomes):9}"
            f"  {sum(outcome.highest_round > 0 for outcome in outcomes):18}"
            f"  {sum(outcome.restarts > 0 for outcome in outcomes):9}"
            f"  {sum(outcome.equivocations > 0 for outcome in outcomes):12}"
            f"  {max(outcome.healing_ms for outcome in outcomes) / 1000:13.2f} s",
            flush=True,
        )
    print(
        f"{len(seeds) * len(options.validators)} schedules in {time.perf_counter() - started:.0f} s"
        ": no fork, no double signature, and each converged after healing."
    )


if __name__ == "__main__":
    main()
