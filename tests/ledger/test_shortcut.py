from itertools import product

import pytest
from eth.db.atomic import AtomicDB
from eth.vm.forks.shanghai.state import ShanghaiState
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nodes.ledger import evm
from nodes.ledger.shortcut import OPCODES
from nodes.ledger.trie import EMPTY_ROOT, Tries

ADDRESS = b"\x11" * 20
LOOP_THAT_FILLS_THE_STACK = bytes([0x5B, 0x5F, 0x5F, 0x56])
EDGES = [0, 1, 2, 4, 31, 33, 255, 256, 9000, 2**255, 2**256 - 1]
# DIV, BYTE, CALLER, CALLDATACOPY, MSTORE8, PC, MSIZE, GAS and RETURN stay py-evm's.
OTHERS = [0x04, 0x1A, 0x33, 0x37, 0x53, 0x58, 0x59, 0x5A, 0xF3]
SHORT = [*OPCODES, 0x5F, 0x80, 0x81, 0x8F, 0x90, 0x92, 0x9F]

pushes = st.sampled_from(EDGES).map(lambda number: b"\x7f" + number.to_bytes(32))
jumps = st.tuples(st.integers(0, 6), st.sampled_from([0x56, 0x57])).map(lambda j: bytes([0x60, *j]))
steps = st.one_of(
    pushes,
    *[st.sampled_from(SHORT).map(lambda opcode: bytes([opcode]))] * 3,
    st.sampled_from(OTHERS).map(lambda opcode: bytes([opcode])),
    jumps,
    st.binary(min_size=1, max_size=2),
)
programs = st.tuples(st.lists(pushes, min_size=6, max_size=20), st.lists(steps, max_size=30)).map(
    lambda parts: b"\x5b\x61\x5b\x5b\x5b" + b"".join(parts[0] + parts[1])
)


def outcome(state_class, database, code, gas):
    state = state_class(database, evm.World(Tries({}), 1, None, 1)._context, EMPTY_ROOT)
    message = evm.Message(gas, ADDRESS, ADDRESS, 0, b"\x80" * 40, code)
    done = state.computation_class.apply_message(
        state, message, evm.BaseTransactionContext(0, ADDRESS)
    )
    if done.is_error:  # all else is thrown away
        return type(done._error), done.get_gas_remaining()
    stack = [int.from_bytes(v) if isinstance(v, bytes) else v for v in done._stack.values]
    return done.get_gas_remaining(), stack, done._memory._bytes, done.output


def assert_as_stock(code, gas):
    assert outcome(evm._State, Tries({}), code, gas) == outcome(
        ShanghaiState, AtomicDB(), code, gas
    )


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(programs, st.one_of(st.integers(0, 200), st.just(5000)))
@example(LOOP_THAT_FILLS_THE_STACK, 50_000)
@example(bytes([0x5F] * 1024), 5000)
@example(bytes([0x5F] * 1025 + [0x50]), 5000)
@example(b"\x62\x01", 100)  # a push that runs off the end
def test_the_shortcut_ends_with_the_stack_gas_and_error_of_stock_py_evm(code, gas):
    assert_as_stock(code, gas)


@pytest.mark.parametrize("opcode", OPCODES)
def test_each_translated_opcode_agrees_on_every_pair_of_edge_values(opcode):
    for pair in product(EDGES, repeat=2):
        assert_as_stock(b"".join(b"\x7f" + n.to_bytes(32) for n in pair) + bytes([opcode]), 5000)
