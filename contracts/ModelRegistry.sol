// SPDX-License-Identifier: UNLICENSED
pragma solidity 0.8.39;

import {Consortium} from "./Consortium.sol";

/// Which model is in force. Weights stay off chain; members attest the SHA-256 of the model file.
abstract contract ModelRegistry is Consortium {
    struct Model {
        uint32 round;
        bytes32 digest;
        uint32[] rejections; // by seat: how many of that member's updates were left out so far
    }

    Model[] private _models;
    mapping(uint32 round => uint256 seats) private _attested;
    mapping(bytes32 model => uint256 seats) private _backers;

    event ModelAttested(uint32 indexed round, uint8 indexed seat, bytes32 digest);
    event ModelAccepted(uint32 indexed round, bytes32 digest);

    error AlreadyAttested(uint8 seat, uint32 round);

    /// A model counts once a majority attests it, unless one of its round or a later one does.
    function attest(Model calldata model) external {
        uint8 seat = _seatOf(msg.sender);
        if (_attested[model.round] >> seat & 1 == 1) revert AlreadyAttested(seat, model.round);
        _attested[model.round] |= 1 << seat;
        bytes32 key = keccak256(abi.encode(model));
        _backers[key] |= 1 << seat;
        emit ModelAttested(model.round, seat, model.digest);

        if (_models.length != 0 && _models[_models.length - 1].round >= model.round) return;
        if (!_isMajority(_backers[key], seatsAt(_next()))) return;
        _models.push(model);
        emit ModelAccepted(model.round, model.digest);
    }

    /// Every accepted model, oldest first. The last one is in force.
    function models() external view returns (Model[] memory) {
        return _models;
    }
}
