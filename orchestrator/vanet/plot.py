"""The road, and the load, the delivery and the speed over time, as one PNG."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from orchestrator.vanet.messages import EVERYBODY
from orchestrator.vanet.radio import Measured
from orchestrator.vanet.simulate import Staged

ATTACK, NORMAL, JAM = "#d62728", "#333333", "#e6b800"
STATIONS = ("#1f77b4", "#2ca02c", "#9467bd", "#17becf", "#8c564b", "#e377c2")
BIN = 5  # seconds over which delivery is counted


def plot(title: str, staged: Staged, measured: Measured) -> bytes:
    width, height = np.ptp(staged.route.line, axis=0)
    flat = height < width / 4
    figure = Figure((11, 9) if flat else (14, 8), layout="constrained")
    axes = figure.subplot_mosaic(
        "R;L;D;S" if flat else "RL;RD;RS",  # road, load, delivery, speed
        height_ratios=[1.2, 1.5, 1, 0.8][not flat :],
        width_ratios=[1] if flat else [1, 2],
    )
    figure.suptitle(title, parse_math=False)
    _road(axes["R"], staged)
    _load(axes["L"], staged, measured)
    _delivery(axes["D"], staged, measured)
    speeds = np.ma.masked_invalid(staged.movement.speeds)
    axes["S"].plot(3.6 * speeds.mean(1), color=NORMAL, linewidth=1)
    axes["S"].set(title="Mean speed", ylabel="km/h", xlabel="time (s)")
    axes["S"].set_ylim(0, 1.1 * axes["S"].get_ylim()[1])
    for name in "LDS":
        _shade(axes[name], staged, labelled=name == "L")
    for name in "LD":
        axes[name].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=100)
    return file.getvalue()


def _colour(place: int) -> str:
    return STATIONS[place % len(STATIONS)]


def _road(axes: Axes, staged: Staged) -> None:
    simulation, route, casts = staged.simulation, staged.route, staged.casts
    spans = [(span.start + span.end) // 2 for span in simulation.attacks or simulation.jams]
    second = spans[0] if spans else simulation.seconds // 2
    points, units = staged.movement.positions[second] / 1000, len(route.units)
    streets = [street / 1000 for street in route.streets]
    axes.add_collection(LineCollection(streets, colors="#dddddd", linewidths=1, zorder=0))
    axes.plot(*route.line.T / 1000, color="#aaaaaa", linewidth=2, zorder=1, label="route")
    for place, name in enumerate(simulation.unit_names):
        (x, y), reach = points[place], simulation.units.range / 1000
        axes.add_patch(Circle((x, y), reach, color=_colour(place), alpha=0.2, linewidth=0))
        axes.plot(x, y, "^", color=_colour(place), markersize=9, zorder=1)
        axes.text(x, y + reach, name, ha="center", va="bottom", color=_colour(place))
    axes.plot(*points[units:].T, ".", color=NORMAL, markersize=4, label="vehicle")
    if casts:
        axes.plot(*points[casts[0].attackers].T, ".", color=ATTACK, label="attacker")
        victim = points[casts[0].victim]
        axes.plot(*victim, "o", color=ATTACK, fillstyle="none", markersize=15, label="victim")
    axes.margins(0.03, 0.15)
    axes.set_aspect("equal", "datalim")
    axes.set(title=f"The road at {second} s, with each unit's range", xlabel="km", ylabel="km")
    axes.legend(loc="best", ncols=2, fontsize="small")


def _load(axes: Axes, staged: Staged, measured: Measured) -> None:
    names, units = staged.simulation.names, len(staged.route.units)
    victims = {each.victim for each in staged.casts}
    for place, station in enumerate(sorted({*range(units), *victims})):
        label = names[station] + " (victim)" * (station in victims)
        axes.stairs(measured.load[:, station], color=_colour(place), label=label)
    axes.set(title="Load", ylabel="messages received a second")


def _delivery(axes: Axes, staged: Staged, measured: Measured) -> None:
    messages = staged.messages
    edges = np.arange(0, staged.simulation.seconds + BIN, BIN)
    for label, colour, flood in (("normal", NORMAL, False), ("flood", ATTACK, True)):
        kind = (messages.target != EVERYBODY) & (messages.flood == flood)
        sent, arrived = (
            np.histogram(messages.time[rows], edges)[0]
            for rows in (kind, kind & ~np.isnan(measured.arrived))
        )
        if sent.any() or not flood:
            share = 100 * arrived / np.where(sent, sent, np.nan)
            axes.plot(edges[:-1] + BIN / 2, share, ".-", color=colour, linewidth=1, label=label)
    axes.set(title="Delivery of messages to one station", ylabel="delivered (%)", ylim=(0, 105))


def _shade(axes: Axes, staged: Staged, *, labelled: bool) -> None:
    simulation = staged.simulation
    for label, colour, spans in (
        ("attack", ATTACK, [burst for attack in simulation.attacks for burst in attack.bursts]),
        ("jam", JAM, [(jam.start, jam.end) for jam in simulation.jams]),
    ):
        for place, (start, end) in enumerate(spans):
            named = label if labelled and not place else None
            axes.axvspan(start, end, color=colour, alpha=0.12, linewidth=0, label=named)
    axes.set_xlim(0, simulation.seconds)
