// SPDX-License-Identifier: UNLICENSED
pragma solidity 0.8.39;

/// Who the members are, which links they watch, and how a majority changes either.
/// Members and links keep their number for good, so a set of them is a bitmap that never goes stale.
abstract contract Consortium {
    enum Role { LocalAuthority, RegionalAuthority, StateAuthority, MaintenanceTeam, Supplier }

    struct Member {
        string name;
        Role role;
        address account; // signs blocks, updates, attestations and approvals
        address voter; // casts ballots and nothing else, so no other transaction can delay one
        bool validator;
    }

    /// A link with one member end has that member's seat at both ends.
    struct Link {
        string name;
        uint8 first;
        uint8 second;
    }

    /// In force from `since` up to, not including, `until`. The two below fill one slot each,
    /// because every ballot reads them.
    struct Term {
        uint8 seat;
        uint40 since;
        uint40 until;
    }

    struct Ends {
        uint8 first;
        uint8 second;
        uint40 since;
        uint40 until;
    }

    uint40 private constant FOREVER = type(uint40).max;
    uint256 private constant CAPACITY = 256;

    /// A client that caches members and links reads them again when this has risen.
    uint256 public changesEnacted;

    Member[] private _members;
    string[] private _linkNames;
    mapping(address voter => Term) internal _terms;
    mapping(address account => address voter) private _voterOf;
    mapping(uint256 link => Ends) internal _ends;
    mapping(bytes32 proposal => uint256 seats) private _approvals;
    mapping(bytes32 proposal => bool) public enacted;

    event ChangeApproved(bytes32 indexed proposal, uint8 indexed seat, bytes change, uint40 deadline);
    event ChangeEnacted(bytes32 indexed proposal);

    error NotAMember(address account);
    error NeedsMajority(address caller);
    error AccountInUse(address account);
    error NameInUse(string name);
    error UnknownSeat(uint8 seat);
    error UnknownLink(uint8 link);
    error NoRoomLeft();
    error NoValidatorLeft();
    error AlreadyApproved(uint8 seat, bytes32 proposal);
    error ProposalExpired(bytes32 proposal);

    modifier byMajority() {
        if (msg.sender != address(this)) revert NeedsMajority(msg.sender);
        _;
    }

    constructor(Member[] memory founders, Link[] memory watched) {
        for (uint256 i; i < founders.length; ++i) _seat(founders[i], 0);
        for (uint256 i; i < watched.length; ++i) _connect(watched[i], 0);
        _requireValidator();
    }

    /// Approves `change`, the call data of one of the `byMajority` functions. The approval that
    /// makes a majority of today's members enacts it. The deadline is part of what is approved,
    /// so approvals neither linger nor count for a later proposal of the same change.
    function approve(bytes calldata change, uint40 deadline) external {
        uint8 seat = _seatOf(msg.sender);
        bytes32 proposal = keccak256(abi.encode(change, deadline));
        if (block.timestamp >= deadline) revert ProposalExpired(proposal);
        if (_approvals[proposal] >> seat & 1 == 1) revert AlreadyApproved(seat, proposal);
        _approvals[proposal] |= 1 << seat;
        emit ChangeApproved(proposal, seat, change, deadline);

        if (enacted[proposal] || !_isMajority(_approvals[proposal], seatsAt(_next()))) return;
        enacted[proposal] = true;
        ++changesEnacted;
        (bool done, bytes memory reason) = address(this).call(change);
        if (!done) {
            assembly ("memory-safe") { revert(add(reason, 32), mload(reason)) }
        }
        emit ChangeEnacted(proposal);
    }

    function addMember(Member calldata member) external byMajority {
        _seat(member, _next());
    }

    function removeMember(uint8 seat) external byMajority {
        Member storage member = _sitting(seat);
        _terms[member.voter].until = _next();
        member.validator = false;
        _requireValidator();
    }

    function setValidator(uint8 seat, bool validator) external byMajority {
        _sitting(seat).validator = validator;
        _requireValidator();
    }

    function addLink(Link calldata link) external byMajority {
        _connect(link, _next());
    }

    function removeLink(uint8 link) external byMajority {
        if (_ends[link].until != FOREVER) revert UnknownLink(link);
        _ends[link].until = _next();
    }

    /// Everybody who ever had a seat, by seat.
    function members() external view returns (Member[] memory all, Term[] memory terms) {
        all = _members;
        terms = new Term[](all.length);
        for (uint256 seat; seat < all.length; ++seat) terms[seat] = _terms[all[seat].voter];
    }

    /// Every link there ever was, by number.
    function links() external view returns (string[] memory names, Ends[] memory ends) {
        names = _linkNames;
        ends = new Ends[](names.length);
        for (uint256 link; link < names.length; ++link) ends[link] = _ends[link];
    }

    /// Of a sitting member, by the account that does not cast its ballots.
    function roleOf(address account) external view returns (Role) {
        return _members[_seatOf(account)].role;
    }

    function seatsAt(uint256 time) public view returns (uint256 seats) {
        for (uint256 seat; seat < _members.length; ++seat) {
            Term storage term = _terms[_members[seat].voter];
            if (term.since <= time && time < term.until) seats |= 1 << seat;
        }
    }

    function _seatOf(address account) internal view returns (uint8) {
        Term storage term = _terms[_voterOf[account]];
        if (term.until != FOREVER) revert NotAMember(account);
        return term.seat;
    }

    function _isMajority(uint256 votes, uint256 seats) internal pure returns (bool) {
        return 2 * _count(votes & seats) > _count(seats);
    }

    /// Changes hold from the next second, so a window that starts with this block is not touched.
    function _next() internal view returns (uint40) {
        return uint40(block.timestamp + 1);
    }

    function _seat(Member memory member, uint40 since) private {
        if (_members.length == CAPACITY) revert NoRoomLeft();
        for (uint256 seat; seat < _members.length; ++seat) {
            Member storage other = _members[seat];
            bool sits = _terms[other.voter].until == FOREVER;
            if (sits && keccak256(bytes(other.name)) == keccak256(bytes(member.name))) {
                revert NameInUse(member.name);
            }
        }
        _requireUnused(member.voter);
        _terms[member.voter] = Term(uint8(_members.length), since, FOREVER);
        _requireUnused(member.account);
        _voterOf[member.account] = member.voter;
        _members.push(member);
    }

    function _connect(Link memory link, uint40 since) private {
        if (_linkNames.length == CAPACITY) revert NoRoomLeft();
        _sitting(link.first);
        _sitting(link.second);
        _ends[_linkNames.length] = Ends(link.first, link.second, since, FOREVER);
        _linkNames.push(link.name);
    }

    function _sitting(uint8 seat) private view returns (Member storage) {
        if (seat >= _members.length || _terms[_members[seat].voter].until != FOREVER) {
            revert UnknownSeat(seat);
        }
        return _members[seat];
    }

    function _requireUnused(address account) private view {
        if (account == address(0) || _terms[account].until != 0 || _voterOf[account] != address(0)) {
            revert AccountInUse(account);
        }
    }

    function _requireValidator() private view {
        for (uint256 seat; seat < _members.length; ++seat) {
            if (_members[seat].validator) return;
        }
        revert NoValidatorLeft();
    }

    function _count(uint256 seats) private pure returns (uint256 count) {
        unchecked {
            for (; seats != 0; seats &= seats - 1) ++count;
        }
    }
}
