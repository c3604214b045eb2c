"""Builds the aggregation rule and the attackers that a scenario names, ours or the user's."""

import inspect
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from federation.rules import RULES
from nodes.detectors.card import BUILT_IN, own_detectors
from nodes.detectors.importing import import_named
from nodes.errors import InputError
from orchestrator.scenario.mistakes import Mistake, Place, suggest
from orchestrator.scenario.schema import Scenario

if TYPE_CHECKING:
    from federation.rule import Rule
    from orchestrator.attackers.ledger_seams import LedgerAttacker
    from orchestrator.attackers.training_seams import TrainingAttacker


def rule(scenario: Scenario) -> "Rule":
    from federation.rule import Rule  # loads numpy

    place, named = ("training", "aggregation"), scenario.training.aggregation
    built: Rule = _build(_find(named.rule, RULES, (Rule,), place), named.parameters, place)
    try:
        built.check(len(scenario.founders))
    except ValueError as error:
        raise Mistake(place, str(error)) from error
    return built


def attackers(scenario: Scenario) -> "list[TrainingAttacker | LedgerAttacker]":
    """Fresh instances, in the order of `scenario.attackers`."""
    if not scenario.attackers:
        return []
    # These load torch and the EVM, which `check` should not wait for without need.
    from orchestrator.attackers import ATTACKERS, LedgerAttacker, TrainingAttacker

    built = []
    for index, attack in enumerate(scenario.attackers):
        place = ("attackers", index)
        kind = _find(attack.does, ATTACKERS, (TrainingAttacker, LedgerAttacker), (*place, "does"))
        if issubclass(kind, TrainingAttacker) and attack.node not in scenario.founders:
            raise Mistake(place, f"{attack.node} does not train. Choose a founding member.")
        if issubclass(kind, TrainingAttacker) and attack.start > scenario.training.rounds:
            problem = f"for {attack.does} this is a round, and training ends at round"
            raise Mistake((*place, "start"), f"{problem} {scenario.training.rounds}. Lower it.")
        if issubclass(kind, LedgerAttacker) and kind.needs_replica and scenario.chain.rpc_url:
            raise Mistake(place, f"{attack.does} acts on the built-in chain. Remove chain.rpc_url.")
        if issubclass(kind, LedgerAttacker) and kind.needs_maintenance and not scenario.maintenance:
            raise Mistake(place, f"{attack.does} needs records to attack. Add `maintenance: {{}}`.")
        built.append(_build(kind, attack.parameters, place))
    return built


def attacks_training(attacker: object) -> bool:
    from orchestrator.attackers import TrainingAttacker

    return isinstance(attacker, TrainingAttacker)


def require_detectors(scenario: Scenario) -> None:
    for index, name in enumerate(scenario.training.detectors):
        place = ("training", "detectors", index)
        _require_known(name, BUILT_IN, place)
        if own_detectors([name]):
            from nodes.detectors.own import try_out  # loads torch

            try:
                try_out(name)
            except InputError as error:
                raise Mistake(place, str(error)) from error


def _require_known(name: str, known: Collection[str], place: Place) -> None:
    if ":" not in name and name.lower() not in known:
        mend = f"{suggest(name, known)} Your own is named as module:Class."
        raise Mistake(place, f"{name!r} is not known. {mend}")


def _find(name: str, known: Mapping[str, Any], bases: tuple[type, ...], place: Place) -> Any:
    _require_known(name, known, place)
    found = known.get(name.lower(), name)
    if isinstance(found, str):
        try:
            found = import_named(found)
        except ValueError as error:
            raise Mistake(place, str(error)) from error
    if not isinstance(found, type) or not issubclass(found, bases):
        wanted = " or ".join(f"{base.__module__}.{base.__name__}" for base in bases)
        raise Mistake(place, f"{name} must be a subclass of {wanted}.")
    return found


def _build(kind: Any, parameters: Mapping[str, Any], place: Place) -> Any:
    accepted, hints = (
        inspect.signature(kind).parameters,
        get_type_hints(kind.__init__, include_extras=True),
    )
    values = {}
    for key, value in parameters.items():
        if key not in accepted:
            raise Mistake((*place, key), f"unknown key. {suggest(key, accepted)}")
        try:
            values[key] = TypeAdapter(hints.get(key, Any)).validate_python(value)
        except ValidationError as error:
            raise Mistake((*place, key), f"{error.errors()[0]['msg']}, not {value!r}.") from error
    try:
        return kind(**values)
    except (TypeError, ValueError) as error:
        raise Mistake(place, str(error)) from error
