"""Runs the opcodes that touch nothing but the stack, nine in ten, without py-evm's call per opcode.

It hands py-evm every other opcode, and any opcode that might fail, so errors stay py-evm's own.
"""

import operator
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, Protocol

WORD = 2**256 - 1
STOP, ISZERO, NOT, POP, JUMP, JUMPI, JUMPDEST = 0x00, 0x15, 0x19, 0x50, 0x56, 0x57, 0x5B
PUSH0, DUP1, SWAP1, LOG0 = 0x5F, 0x80, 0x90, 0xA0
DEAREST = 10  # gas, of any opcode that runs here
DEEPEST = 1023  # stack items, with room for one more

_BINARY: dict[int, Callable[[int, int], int]] = {  # of the top item and the one below; 3 gas each
    0x01: lambda a, b: (a + b) & WORD,
    0x03: lambda a, b: (a - b) & WORD,
    0x10: lambda a, b: int(a < b),
    0x11: lambda a, b: int(a > b),
    0x14: lambda a, b: int(a == b),
    0x16: operator.and_,
    0x17: operator.or_,
    0x18: operator.xor,
    0x1B: lambda a, b: (b << a) & WORD if a < 256 else 0,
    0x1C: lambda a, b: b >> a if a < 256 else 0,
}


class Counter(Protocol):
    program_counter: int


class Meter(Protocol):
    gas_remaining: int


@lru_cache(maxsize=8)
def _scan(code: bytes) -> tuple[dict[int, int], frozenset[int]]:
    """What each push pushes, by position, and the positions that a jump may land on."""
    pushed, landings, at = {}, set(), 0
    while at < len(code):
        if code[at] == JUMPDEST:
            landings.add(at)
        elif PUSH0 <= code[at] < DUP1:
            size = code[at] - PUSH0
            pushed[at] = int.from_bytes(code[at + 1 : at + 1 + size].ljust(size, b"\0"))
            at += size
        at += 1
    return pushed, frozenset(landings)


def remaining_opcodes(code: bytes, place: Counter, stack: list[Any], meter: Meter) -> Iterator[int]:
    pushed, landings = _scan(code)
    push, pop, end = stack.append, stack.pop, len(code)
    while True:
        at, gas = place.program_counter, meter.gas_remaining
        if stack and type(stack[-1]) is bytes:  # py-evm pushes either; here all items are numbers
            stack[-1] = int.from_bytes(stack[-1])
        while at < end and gas >= DEAREST and (depth := len(stack)) <= DEEPEST:
            opcode = code[at]
            if PUSH0 <= opcode < DUP1:
                push(pushed[at])
                at += opcode - PUSH0
                gas -= 3 if opcode > PUSH0 else 2
            elif DUP1 <= opcode < SWAP1 and depth > opcode - DUP1:
                push(stack[DUP1 - opcode - 1])
                gas -= 3
            elif SWAP1 <= opcode < LOG0 and depth > opcode - SWAP1 + 1:
                other = SWAP1 - opcode - 2
                stack[-1], stack[other] = stack[other], stack[-1]
                gas -= 3
            elif opcode in _BINARY and depth >= 2:
                push(_BINARY[opcode](pop(), pop()))
                gas -= 3
            elif opcode == JUMPDEST:
                gas -= 1
            elif opcode == JUMPI and depth >= 2 and stack[-1] in landings:
                target, taken = pop(), pop()
                at = target - 1 if taken else at
                gas -= 10
            elif opcode == JUMP and depth and stack[-1] in landings:
                at = pop() - 1
                gas -= 8
            elif opcode == POP and depth:
                pop()
                gas -= 2
            elif opcode in (ISZERO, NOT) and depth:
                stack[-1] = int(not stack[-1]) if opcode == ISZERO else stack[-1] ^ WORD
                gas -= 3
            else:
                break
            at += 1
        place.program_counter, meter.gas_remaining = at + 1, gas
        yield code[at] if at < end else STOP
