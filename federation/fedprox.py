"""FedProx: FedAvg, with local steps pulled towards the round's starting weights.

Li et al., "Federated Optimization in Heterogeneous Networks", 2020.
"""

from dataclasses import dataclass

from federation.fedavg import FedAvg
from federation.rule import Work
from federation.state import Array


@dataclass(frozen=True)
class FedProx(FedAvg):
    mu: float = 0.1

    def work(self, member: int, memory: Array) -> Work:
        return Work(proximal=self.mu)

    def check(self, members: int) -> None:
        if not self.mu >= 0:
            raise ValueError(f"fedprox cannot use mu {self.mu}. Set it to 0 or more.")
