// SPDX-License-Identifier: UNLICENSED
pragma solidity 0.8.39;

import {Ballots} from "./Ballots.sol";
import {Consortium} from "./Consortium.sol";
import {Evidence} from "./Evidence.sol";
import {ModelRegistry} from "./ModelRegistry.sol";

/// The parts deploy as one, so a consortium has one address and a ballot makes no external call.
contract Signalbox is Ballots, ModelRegistry, Evidence {
    constructor(Member[] memory founders, Link[] memory watched, uint40 epoch_, uint32 windowSeconds_, uint32 graceSeconds_)
        Consortium(founders, watched)
        Ballots(epoch_, windowSeconds_, graceSeconds_)
    {}
}
