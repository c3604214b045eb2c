"""Who sends a message to whom, and when. Normal ones and floods differ in nothing else."""

from dataclasses import dataclass

import numpy as np

from nodes.randomness import stream
from nodes.traffic.table import Column
from orchestrator.scenario.mistakes import Mistake
from orchestrator.vanet.mobility import Movement
from orchestrator.vanet.schema import VEHICLE, Attack, Simulation

PORT = 9002
DYNAMIC_PORTS = np.arange(49152, 65536)
EVERYBODY = -1
HOPS = 2  # ranges within which a vehicle addresses a unit


@dataclass(frozen=True)
class Messages:
    """In order of time. Stations are numbered as in `Simulation.names`."""

    time: Column
    source: Column
    target: Column
    flood: Column
    source_port: Column
    sequence: Column  # among its sender's, from 1


@dataclass(frozen=True)
class Cast:
    attack: Attack
    victim: int
    attackers: list[int]


def cast(simulation: Simulation, movement: Movement) -> list[Cast]:
    """The attackers are the vehicles that stay nearest to the victim while the attack lasts."""
    units, reach, casts = simulation.unit_names, HOPS * simulation.vehicles.range, []
    for index, attack in enumerate(simulation.attacks):
        during = slice(attack.start, attack.end + 1)
        if attack.victim == VEHICLE:
            victim = _in_the_thick(movement.positions[during], len(units))
        else:
            victim = units.index(attack.victim)
        apart = movement.distances(victim)[:, len(units) :]
        farthest = apart[during].max(0)
        near = np.isfinite(farthest) & (apart[during].min(0) <= reach)
        if near.sum() < attack.attackers:
            passing = np.flatnonzero((apart <= simulation.vehicles.range).any(1))
            mend = "No vehicle ever passes it: raise `seconds`, or choose another victim."
            if len(passing):
                mend = (
                    f"Vehicles pass it from {passing[0]} to {passing[-1]} s: move or shorten "
                    "the attack, or lower `attackers`."
                )
            raise Mistake(
                ("attacks", index),
                f"needs {attack.attackers} vehicles that are on the road from {attack.start} to "
                f"{attack.end} s and come near {attack.victim}, and has {near.sum()}. {mend}",
            )
        nearest = np.argsort(np.where(near, farthest, np.inf), kind="stable")[: attack.attackers]
        casts.append(Cast(attack, victim, sorted((len(units) + nearest).tolist())))
    return casts


def _in_the_thick(positions: Column, units: int) -> int:
    middles = positions[:, units:].mean(0)
    stays = np.flatnonzero(~np.isnan(middles[:, 0]))
    if not len(stays):
        return units
    apart = np.linalg.norm(middles[stays] - middles[stays, None], axis=2)
    return units + int(stays[apart.sum(1).argmin()])


def schedule(simulation: Simulation, movement: Movement, casts: list[Cast]) -> Messages:
    stations = range(len(simulation.names))
    parts = [_normal(simulation, movement, station) for station in stations]
    for index, each in enumerate(casts):
        random, rate = stream(simulation.seed, "flood", index), each.attack.rate
        for attacker in each.attackers:
            for start, end in each.attack.bursts:
                times = np.arange(start + random.random() / rate, end, 1 / rate)
                parts.append(_rows(times, attacker, each.victim, flood=True))
    rows = np.concatenate(parts)
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    source, target, flood = rows[:, 1:].astype(np.int64).T

    ports, sequence = np.zeros((2, len(rows)), np.int64)
    for station in stations:
        own = np.flatnonzero(source == station)
        shuffled = stream(simulation.seed, "ports", station).permutation(DYNAMIC_PORTS)
        ports[own], sequence[own] = np.resize(shuffled, len(own)), 1 + np.arange(len(own))
    return Messages(rows[:, 0], source, target, flood > 0, ports, sequence)


def _normal(simulation: Simulation, movement: Movement, station: int) -> Column:
    random, messages = stream(simulation.seed, "messages", station), simulation.messages
    most = int(simulation.seconds / messages.shortest_gap) + 1
    times = random.uniform(messages.shortest_gap, messages.longest_gap, most).cumsum()
    times -= random.random() * times[0]
    times = times[times < simulation.seconds]
    times = times[~np.isnan(movement.positions[times.astype(int), station, 0])]

    units, reach = len(simulation.unit_names), simulation.vehicles.range
    apart = movement.distances(station)[times.astype(int)]
    to_units, to_vehicles = apart[:, :units], apart[:, units:]
    target = np.select(
        [
            (random.random(len(times)) < messages.broadcast) | (station < units),
            to_units.min(1) <= HOPS * reach,
            to_vehicles.min(1) <= reach,
        ],
        [EVERYBODY, to_units.argmin(1), units + to_vehicles.argmin(1)],
        EVERYBODY,
    )
    return _rows(times, station, target, flood=False)


def _rows(times: Column, source: int, target: Column | int, *, flood: bool) -> Column:
    return np.stack(np.broadcast_arrays(times, source, target, flood), 1)
