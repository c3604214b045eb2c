"""Runs straight stretches of plain opcodes without py-evm's calls for each of them.

A stretch is translated once into a Python function, from numbers alone. py-evm gets every other
opcode, and any stretch that might fail, so errors stay py-evm's own.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from eth_hash.auto import keccak

WORD, SIGN = 2**256 - 1, 2**255
STOP, POP, JUMP, JUMPI, JUMPDEST = 0x00, 0x50, 0x56, 0x57, 0x5B
PUSH0, DUP1, SWAP1, LOG0 = 0x5F, 0x80, 0x90, 0xA0
JUMP_GAS, JUMPI_GAS = 8, 10
DEEPEST = 1024  # stack items


class Opcode(NamedTuple):
    gas: int
    takes: int
    python: str  # of the items taken, from the top down
    gives: bool = True


OPCODES = {
    0x01: Opcode(3, 2, "({0} + {1}) & WORD"),
    0x02: Opcode(5, 2, "({0} * {1}) & WORD"),
    0x03: Opcode(3, 2, "({0} - {1}) & WORD"),
    0x10: Opcode(3, 2, "1 if {0} < {1} else 0"),
    0x11: Opcode(3, 2, "1 if {0} > {1} else 0"),
    0x12: Opcode(3, 2, "1 if {0} ^ SIGN < {1} ^ SIGN else 0"),
    0x13: Opcode(3, 2, "1 if {0} ^ SIGN > {1} ^ SIGN else 0"),
    0x14: Opcode(3, 2, "1 if {0} == {1} else 0"),
    0x15: Opcode(3, 1, "0 if {0} else 1"),
    0x16: Opcode(3, 2, "{0} & {1}"),
    0x17: Opcode(3, 2, "{0} | {1}"),
    0x18: Opcode(3, 2, "{0} ^ {1}"),
    0x19: Opcode(3, 1, "{0} ^ WORD"),
    0x1B: Opcode(3, 2, "({1} << {0}) & WORD if {0} < 256 else 0"),
    0x1C: Opcode(3, 2, "{1} >> {0} if {0} < 256 else 0"),
    0x20: Opcode(30, 2, "machine.hash({0}, {1})"),
    0x35: Opcode(3, 1, "int.from_bytes(machine.data[{0} : {0} + 32].ljust(32, b'\\0'))"),
    0x36: Opcode(2, 0, "len(machine.data)"),
    POP: Opcode(2, 1, "", gives=False),
    0x51: Opcode(3, 1, "int.from_bytes(machine.memory({0}, 32)[{0} : {0} + 32])"),
    0x52: Opcode(3, 2, "machine.memory({0}, 32)[{0} : {0} + 32] = ({1}).to_bytes(32)", gives=False),
    JUMPDEST: Opcode(1, 0, "", gives=False),
}


class Machine:
    """What a stretch needs of a py-evm computation, besides its stack."""

    def __init__(self, computation: Any) -> None:
        self.data = computation.msg.data_as_bytes
        self._computation = computation
        self._memory, self._meter = computation._memory, computation._gas_meter

    def memory(self, start: int, size: int) -> Any:
        """All of it, grown to hold that span."""
        held = len(self._memory._bytes)
        if size and start + size > held:
            before, after = held // 32, (start + size + 31) // 32
            cost = 3 * (after - before) + after**2 // 512 - before**2 // 512
            if cost > self._meter.gas_remaining:
                self._computation.extend_memory(start, size)  # raises
            self._meter.gas_remaining -= cost
            self._memory.extend(start, size)
        return self._memory._bytes

    def hash(self, start: int, size: int) -> int:
        content = self.memory(start, size)[start : start + size]
        self._meter.consume_gas(6 * ((size + 31) // 32), "SHA3")
        return int.from_bytes(keccak(content))


class Stretch(NamedTuple):
    run: Callable[[list[int], Machine], int]  # returns the next position
    gas: int  # besides that for memory and hashed words
    shallowest: int  # the stacks that it can start on
    deepest: int


class Program(dict[int, Stretch | None]):
    """The stretch that starts at each position, translated when it is first reached."""

    def __init__(self, code: bytes) -> None:
        self._code = code
        self.landings, at = set[int](), 0
        while at < len(code):
            if code[at] == JUMPDEST:
                self.landings.add(at)
            at += 1 + (code[at] - PUSH0 if PUSH0 <= code[at] < DUP1 else 0)

    def __missing__(self, start: int) -> Stretch | None:
        self[start] = self._translate(start)
        return self[start]

    def _translate(self, start: int) -> Stretch | None:
        code, at, leap = self._code, start, ""
        lines: list[str] = []
        items: list[int | str] = []  # the top of the stack, as constants and names of variables
        gas = taken = growth = 0

        def reach(depth: int) -> None:
            nonlocal taken
            while len(items) < depth:
                taken += 1
                lines.append(f"s{taken} = stack.pop()")
                items.insert(0, f"s{taken}")

        while at < len(code) and not leap:
            opcode = code[at]
            if PUSH0 <= opcode < DUP1:
                size = opcode - PUSH0
                items.append(int.from_bytes(code[at + 1 : at + 1 + size].ljust(size, b"\0")))
                at += size
                gas += 3 if size else 2
            elif DUP1 <= opcode < SWAP1:
                reach(opcode - DUP1 + 1)
                items.append(items[DUP1 - opcode - 1])
                gas += 3
            elif SWAP1 <= opcode < LOG0:
                reach(depth := opcode - SWAP1 + 2)
                items[-1], items[-depth] = items[-depth], items[-1]
                gas += 3
            elif known := OPCODES.get(opcode):
                reach(known.takes)
                python = known.python.format(*[items.pop() for _ in range(known.takes)])
                lines.append(f"v{at} = {python}" if known.gives else python)
                items += [f"v{at}"] * known.gives
                gas += known.gas
            elif opcode == JUMP and items and items[-1] in self.landings:
                leap = str(items.pop())
                gas += JUMP_GAS
            elif opcode == JUMPI and items and items[-1] in self.landings:
                reach(2)
                leap = f"{items.pop()} if {items.pop()} else {at + 1}"
                gas += JUMPI_GAS
            else:
                break
            growth = max(growth, len(items) - taken)
            at += 1
        if at == start:
            return None
        lines += [f"stack += ({''.join(f'{item},' for item in items)})", f"return {leap or at}"]
        names: dict[str, Any] = {"WORD": WORD, "SIGN": SIGN}
        exec("\n ".join(["def run(stack, machine):", *lines]), names)
        return Stretch(names["run"], gas, taken, DEEPEST - growth)


_program = lru_cache(maxsize=8)(Program)


def remaining_opcodes(computation: Any) -> Iterator[int]:
    code, place, meter = computation.msg.code, computation.code, computation._gas_meter
    program, stack, machine = _program(code), computation._stack.values, Machine(computation)
    while True:
        at = place.program_counter
        if stack and type(stack[-1]) is bytes:  # py-evm pushes either; here all items are numbers
            stack[-1] = int.from_bytes(stack[-1])
        while at < len(code):
            if stretch := program[at]:
                run, gas, shallowest, deepest = stretch
                if gas > meter.gas_remaining or not shallowest <= len(stack) <= deepest:
                    break
                meter.gas_remaining -= gas
                at = run(stack, machine)
            elif code[at] == JUMP and stack and stack[-1] in program.landings:
                meter.consume_gas(JUMP_GAS, "JUMP")
                at = stack.pop()
            else:
                break
        place.program_counter = at + 1
        yield code[at] if at < len(code) else STOP
