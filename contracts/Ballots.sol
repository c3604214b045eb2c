// SPDX-License-Identifier: UNLICENSED
pragma solidity 0.8.39;

import {Consortium} from "./Consortium.sol";

/// One ballot per member and window, and the rule that turns them into a verdict.
abstract contract Ballots is Consortium {
    /// In rising order: a ballot never lowers a window's level.
    enum Level { Undecided, Clear, Suspected, LinkAttack, NetworkAttack }

    /// A ballot names the link when `flagged` exceeds `threshold`.
    struct Count {
        uint8 link;
        uint32 flagged;
        uint32 total;
        uint32 threshold;
    }

    struct Tally {
        uint256 voted; // seats
        uint256 reporters; // seats that named a link
        uint256 byFirst; // links named by their first end
        uint256 bySecond; // links named by their second end
    }

    struct Verdict {
        Level level;
        bool isFinal;
        uint256 reporters; // seats that voted attack
        uint256 silent; // seats that have not voted
        uint256 confirmed; // links named by both ends
        uint256 disputed; // links named by one end and passed over by the other's ballot
    }

    uint256 private constant LONGEST_FAMILY = 64;

    uint256 public immutable epoch;
    uint256 public immutable windowSeconds;
    uint256 public immutable graceSeconds;

    mapping(uint256 window => Tally) private _tallies;

    event BallotCast(uint32 indexed window, uint8 indexed seat, uint32 modelRound, bytes family, Count[] counts);
    event AttackConfirmed(uint32 indexed window, Level level, uint256 links);

    error WindowNotOver(uint32 window);
    error WindowClosed(uint32 window);
    error AlreadyVoted(uint8 seat, uint32 window);
    error NotYourLink(uint8 seat, uint8 link);
    error ImpossibleCount(uint8 seat, uint8 link);
    error FamilyTooLong(uint8 seat);
    error EmptySpan();

    constructor(uint40 epoch_, uint32 windowSeconds_, uint32 graceSeconds_) {
        if (windowSeconds_ == 0 || graceSeconds_ == 0) revert EmptySpan();
        epoch = epoch_;
        windowSeconds = windowSeconds_;
        graceSeconds = graceSeconds_;
    }

    function castBallot(uint32 window, uint32 modelRound, bytes calldata family, Count[] calldata counts) external {
        uint256 start = _start(window);
        Term storage term = _terms[msg.sender];
        (uint8 seat, uint256 since, uint256 until) = (term.seat, term.since, term.until);
        if (start < since || start >= until) revert NotAMember(msg.sender);
        if (block.timestamp < start + windowSeconds) revert WindowNotOver(window);
        if (_isClosed(start)) revert WindowClosed(window);
        if (family.length > LONGEST_FAMILY) revert FamilyTooLong(seat);
        Tally storage tally = _tallies[window];
        uint256 voted = tally.voted;
        if (voted >> seat & 1 == 1) revert AlreadyVoted(seat, window);

        tally.voted = voted | 1 << seat;
        (uint256 asFirst, uint256 asSecond) = _namedLinks(seat, start, counts);
        emit BallotCast(window, seat, modelRound, family, counts);
        if (asFirst | asSecond == 0) return;

        uint256 seats = seatsAt(start);
        bool wasWidest = _isMajority(tally.reporters, seats);
        uint256 confirmed = tally.byFirst & tally.bySecond;
        tally.reporters |= 1 << seat;
        tally.byFirst |= asFirst;
        tally.bySecond |= asSecond;
        if (wasWidest) return;
        Level level = _level(tally, seats);
        if (level == Level.NetworkAttack || tally.byFirst & tally.bySecond != confirmed) {
            emit AttackConfirmed(window, level, tally.byFirst & tally.bySecond);
        }
    }

    function verdict(uint32 window) public view returns (Verdict memory) {
        uint256 start = _start(window);
        uint256 seats = seatsAt(start);
        Tally storage tally = _tallies[window];
        uint256 silent = seats & ~tally.voted;
        return Verdict(
            _level(tally, seats),
            silent == 0 || _isClosed(start),
            tally.reporters,
            silent,
            tally.byFirst & tally.bySecond,
            _disputed(tally)
        );
    }

    function verdicts(uint32 first, uint32 count) external view returns (Verdict[] memory all) {
        all = new Verdict[](count);
        for (uint32 i; i < count; ++i) all[i] = verdict(first + i);
    }

    function _level(Tally storage tally, uint256 seats) private view returns (Level) {
        if (tally.reporters == 0) return tally.voted == seats ? Level.Clear : Level.Undecided;
        if (_isMajority(tally.reporters, seats)) return Level.NetworkAttack;
        return tally.byFirst & tally.bySecond != 0 ? Level.LinkAttack : Level.Suspected;
    }

    function _namedLinks(uint8 seat, uint256 start, Count[] calldata counts)
        private
        view
        returns (uint256 asFirst, uint256 asSecond)
    {
        for (uint256 i; i < counts.length; ++i) {
            Count calldata count = counts[i];
            (uint8 link, uint32 flagged) = (count.link, count.flagged);
            Ends storage ends = _ends[link];
            (uint8 first, uint8 second, uint256 since, uint256 until) =
                (ends.first, ends.second, ends.since, ends.until);
            if (start < since || start >= until || (seat != first && seat != second)) {
                revert NotYourLink(seat, link);
            }
            if (flagged > count.total) revert ImpossibleCount(seat, link);
            if (flagged <= count.threshold) continue;
            // A link with one member end only ever gets the first bit, so it is never confirmed.
            if (seat == first) asFirst |= 1 << link;
            else asSecond |= 1 << link;
        }
    }

    function _disputed(Tally storage tally) private view returns (uint256 disputed) {
        uint256 alone = tally.byFirst ^ tally.bySecond;
        for (uint256 link; alone >> link != 0; ++link) {
            if (alone >> link & 1 == 0) continue;
            Ends storage ends = _ends[link];
            uint256 both = 1 << ends.first | 1 << ends.second;
            if (ends.first != ends.second && tally.voted & both == both) disputed |= 1 << link;
        }
    }

    // The constructor's and the window's integer widths keep both sums far below 2**256.
    function _start(uint32 window) private view returns (uint256) {
        unchecked { return epoch + window * windowSeconds; }
    }

    function _isClosed(uint256 start) private view returns (bool) {
        unchecked { return block.timestamp >= start + windowSeconds + graceSeconds; }
    }
}
