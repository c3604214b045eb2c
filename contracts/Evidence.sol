// SPDX-License-Identifier: UNLICENSED
pragma solidity 0.8.39;

import {Consortium} from "./Consortium.sol";

/// Proof that a member signed two different things where it may sign one.
/// The signed layout is that of nodes/signing.py.
abstract contract Evidence is Consortium {
    struct Signed {
        bytes32 digest;
        bytes32 r;
        bytes32 s;
        uint8 parity;
    }

    mapping(bytes32 offence => bool) private _proven;

    event ConflictProven(uint8 indexed seat, uint8 indexed reporter, uint8 kind, uint64 height, uint32 round);

    error NoConflict();

    /// Several members see the same offence, so a repeated report is ignored and not refused.
    function proveConflict(uint8 kind, uint64 height, uint32 round, Signed calldata one, Signed calldata other)
        external
    {
        uint8 reporter = _seatOf(msg.sender);
        bytes memory slot = abi.encodePacked(domain(), kind, height, round);
        address offender = _signer(slot, one);
        if (one.digest == other.digest || offender != _signer(slot, other)) revert NoConflict();
        uint8 seat = _seatOf(offender);

        bytes32 offence = keccak256(abi.encodePacked(slot, seat));
        if (_proven[offence]) return;
        _proven[offence] = true;
        emit ConflictProven(seat, reporter, kind, height, round);
    }

    /// Members sign under this prefix, so nothing signed for another deployment counts here.
    function domain() public view returns (bytes32) {
        return keccak256(abi.encodePacked("signalbox", block.chainid, address(this)));
    }

    function _signer(bytes memory slot, Signed calldata signed) private pure returns (address) {
        return ecrecover(keccak256(abi.encodePacked(slot, signed.digest)), 27 + signed.parity, signed.r, signed.s);
    }
}
