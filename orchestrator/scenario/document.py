"""YAML with few surprises: no repeated keys, no runaway aliases, and `NO` or `010` as written."""

import re
from typing import Any, ClassVar

import yaml

from orchestrator.scenario.mistakes import Place

MOST_VALUES = 100_000
DEEPEST = 20


class _Loader(yaml.SafeLoader):
    """Other scalars stay text, and the schema converts them to what the key needs."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]
    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.depth > DEEPEST:
            raise yaml.YAMLError(f"nested over {DEEPEST} deep")
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


for _tag, _pattern in {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": r"-?(0|[1-9][0-9]{0,30})",
    "float": r"-?[0-9]+\.[0-9]+",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)


def parse(text: str | bytes) -> tuple[Any, dict[Place, int]]:
    """The value, and the line of each place in it. Raises yaml.YAMLError."""
    loader = _Loader(text)
    root = loader.get_single_node()
    if root is None:
        return None, {}
    lines: dict[Place, int] = {}
    _walk(root, (), lines)
    try:
        return loader.construct_document(root), lines
    except (ValueError, KeyError, AttributeError) as error:  # from a tag such as !!int
        raise yaml.YAMLError("a value does not fit its tag") from error


def _walk(node: yaml.Node, place: Place, lines: dict[Place, int]) -> None:
    if len(place) > DEEPEST or len(lines) > MOST_VALUES:
        raise yaml.YAMLError(f"nested over {DEEPEST} deep, or over {MOST_VALUES:,} values")
    children: list[tuple[str | int, yaml.Node, yaml.Node]] = []
    if isinstance(node, yaml.MappingNode):
        children = [(str(key.value), key, value) for key, value in node.value]
    elif isinstance(node, yaml.SequenceNode):
        children = [(index, item, item) for index, item in enumerate(node.value)]
    for step, start, child in children:
        if isinstance(step, str) and not isinstance(start, yaml.ScalarNode):
            raise yaml.MarkedYAMLError(problem="a key must be text", problem_mark=start.start_mark)
        if (*place, step) in lines:
            problem = f"the key {step!r} is given twice"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=start.start_mark)
        lines[*place, step] = start.start_mark.line + 1
        _walk(child, (*place, step), lines)
