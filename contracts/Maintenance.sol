// SPDX-License-Identifier: UNLICENSED
pragma solidity 0.8.39;

import {Consortium} from "./Consortium.sol";

/// Agreements, jobs, orders and payments: the six operations of the transport paper.
/// Storage holds what a later call is checked against, and the events hold the whole records.
/// Times are those that a party states, in seconds since 1970. Amounts are whole minor units.
contract Maintenance {
    enum JobState { Unknown, Completed, Paid }
    enum OrderState { Unknown, Ordered, Delivered, Paid }

    /// Identity-based, and checked off chain: Shanghai has no BLS12-381.
    /// The serial stands for the paper's `w`, which a signer must never use twice.
    struct Signature {
        uint64 serial;
        bytes points;
    }

    struct Line {
        bytes32 part;
        uint32 quantity;
    }

    /// What each team holds of a part at the start, and the level at which it is low.
    struct Part {
        bytes32 name;
        uint32 opening;
        uint32 low;
    }

    struct Agreement {
        bytes32 id;
        address team;
        uint64 cost; // of one job
        uint32 frequencyDays;
        uint32 serviceMinutes; // from a vehicle's arrival to the job's completion
        bytes description;
    }

    struct Job {
        bytes32 id;
        bytes32 agreement;
        bytes32 vehicle;
        uint32 started;
        uint32 time;
        Line[] parts;
        bytes description;
    }

    struct Order {
        bytes32 id;
        address supplier;
        uint32 time;
        uint32 due;
        uint8 priority;
        Line[] parts;
        bytes description;
    }

    /// A delivery with its invoice, or a payment. The id is that of the order or the job.
    struct Sum {
        bytes32 id;
        uint32 time;
        uint64 amount;
    }

    struct AgreementEntry {
        address authority;
        uint64 cost;
        address team;
        uint32 serviceMinutes;
    }

    struct JobEntry {
        bytes32 agreement;
        JobState state;
        bool onTime;
        uint32 time;
    }

    struct OrderEntry {
        address team;
        uint64 invoice;
        address supplier;
        OrderState state;
        bool onTime;
        uint32 time; // of the last step
        uint32 due;
        Line[] parts;
    }

    struct Levels {
        uint32 opening;
        uint32 low;
    }

    uint256 private constant MOST_LINES = 32;

    Consortium public immutable consortium;
    bytes public issuerKey;

    mapping(address author => uint64) public lastSerial;
    mapping(bytes32 id => AgreementEntry) public agreements;
    mapping(bytes32 id => JobEntry) public jobs;
    mapping(bytes32 id => OrderEntry) public orders;
    mapping(bytes32 part => Levels) public levels;
    bytes32[] private _stocked;
    mapping(address team => mapping(bytes32 part => int256)) private _moved;

    event AgreementCreated(address indexed author, Agreement record, Signature signature);
    event JobCompleted(address indexed author, Job record, Signature signature, bool onTime);
    event PartsOrdered(address indexed author, Order record, Signature signature);
    event OrderDelivered(address indexed author, Sum record, Signature signature, bool onTime);
    event SupplierPaid(address indexed author, Sum record, Signature signature);
    event TeamPaid(address indexed author, Sum record, Signature signature);
    event StockRanLow(address indexed team, bytes32 part, uint256 left);

    error NotAMember(address account); // the consortium's, passed on
    error WrongRole(address account, Consortium.Role needed);
    error NotTheParty(address account, address party);
    error SerialSpent(uint64 serial, uint64 last);
    error IdInUse(bytes32 id);
    error UnknownAgreement(bytes32 id);
    error UnknownJob(bytes32 id);
    error UnknownOrder(bytes32 id);
    error AlreadyDelivered(bytes32 id);
    error NotDelivered(bytes32 id);
    error AlreadyPaid(bytes32 id);
    error WrongAmount(uint64 paid, uint64 owed);
    error TimeRunsBackwards(uint32 time, uint32 earliest);
    error OutOfStock(bytes32 part, uint32 wanted, uint256 held);
    error TooManyLines(uint256 lines);

    constructor(Consortium consortium_, address issuer, bytes memory issuerKey_, Part[] memory parts) {
        consortium = consortium_;
        _requireRole(issuer, Consortium.Role.StateAuthority);
        issuerKey = issuerKey_;
        for (uint256 i; i < parts.length; ++i) {
            _stocked.push(parts[i].name);
            levels[parts[i].name] = Levels(parts[i].opening, parts[i].low);
        }
    }

    function createAgreement(Agreement calldata record, Signature calldata signature) external {
        _admit(Consortium.Role.LocalAuthority, signature);
        _requireRole(record.team, Consortium.Role.MaintenanceTeam);
        if (agreements[record.id].team != address(0)) revert IdInUse(record.id);
        agreements[record.id] = AgreementEntry(msg.sender, record.cost, record.team, record.serviceMinutes);
        emit AgreementCreated(msg.sender, record, signature);
    }

    function completeJob(Job calldata record, Signature calldata signature) external {
        _admit(Consortium.Role.MaintenanceTeam, signature);
        AgreementEntry storage agreement = agreements[record.agreement];
        if (agreement.team == address(0)) revert UnknownAgreement(record.agreement);
        _requireParty(agreement.team);
        if (jobs[record.id].state != JobState.Unknown) revert IdInUse(record.id);
        _requireNotBefore(record.started, record.time);
        if (record.parts.length > MOST_LINES) revert TooManyLines(record.parts.length);

        bool onTime = record.time - record.started <= 60 * uint256(agreement.serviceMinutes);
        jobs[record.id] = JobEntry(record.agreement, JobState.Completed, onTime, record.time);
        emit JobCompleted(msg.sender, record, signature, onTime);
        for (uint256 i; i < record.parts.length; ++i) _use(record.parts[i].part, record.parts[i].quantity);
    }

    function orderParts(Order calldata record, Signature calldata signature) external {
        _admit(Consortium.Role.MaintenanceTeam, signature);
        _requireRole(record.supplier, Consortium.Role.Supplier);
        OrderEntry storage order = orders[record.id];
        if (order.state != OrderState.Unknown) revert IdInUse(record.id);
        _requireNotBefore(record.time, record.due);
        if (record.parts.length > MOST_LINES) revert TooManyLines(record.parts.length);

        (order.team, order.supplier) = (msg.sender, record.supplier);
        (order.state, order.time, order.due) = (OrderState.Ordered, record.time, record.due);
        for (uint256 i; i < record.parts.length; ++i) order.parts.push(record.parts[i]);
        emit PartsOrdered(msg.sender, record, signature);
    }

    function deliverOrder(Sum calldata record, Signature calldata signature) external {
        _admit(Consortium.Role.Supplier, signature);
        OrderEntry storage order = _order(record.id);
        _requireParty(order.supplier);
        if (order.state != OrderState.Ordered) revert AlreadyDelivered(record.id);
        _requireNotBefore(order.time, record.time);

        bool onTime = record.time <= order.due;
        (order.state, order.onTime) = (OrderState.Delivered, onTime);
        (order.time, order.invoice) = (record.time, record.amount);
        for (uint256 i; i < order.parts.length; ++i) {
            Line storage line = order.parts[i];
            _moved[order.team][line.part] += int256(uint256(line.quantity));
        }
        emit OrderDelivered(msg.sender, record, signature, onTime);
    }

    function paySupplier(Sum calldata record, Signature calldata signature) external {
        _admit(Consortium.Role.MaintenanceTeam, signature);
        OrderEntry storage order = _order(record.id);
        _requireParty(order.team);
        if (order.state == OrderState.Ordered) revert NotDelivered(record.id);
        if (order.state == OrderState.Paid) revert AlreadyPaid(record.id);
        if (record.amount != order.invoice) revert WrongAmount(record.amount, order.invoice);
        _requireNotBefore(order.time, record.time);

        (order.state, order.time) = (OrderState.Paid, record.time);
        emit SupplierPaid(msg.sender, record, signature);
    }

    function payTeam(Sum calldata record, Signature calldata signature) external {
        _admit(Consortium.Role.LocalAuthority, signature);
        JobEntry storage job = jobs[record.id];
        if (job.state == JobState.Unknown) revert UnknownJob(record.id);
        AgreementEntry storage agreement = agreements[job.agreement];
        _requireParty(agreement.authority);
        if (job.state == JobState.Paid) revert AlreadyPaid(record.id);
        if (record.amount != agreement.cost) revert WrongAmount(record.amount, agreement.cost);
        _requireNotBefore(job.time, record.time);

        (job.state, job.time) = (JobState.Paid, record.time);
        emit TeamPaid(msg.sender, record, signature);
    }

    /// The parts that had a stock or a low level at the start.
    function stocked() external view returns (bytes32[] memory) {
        return _stocked;
    }

    function stock(address team, bytes32 part) public view returns (uint256) {
        return uint256(int256(uint256(levels[part].opening)) + _moved[team][part]);
    }

    function _admit(Consortium.Role role, Signature calldata signature) private {
        _requireRole(msg.sender, role);
        uint64 last = lastSerial[msg.sender];
        if (signature.serial <= last) revert SerialSpent(signature.serial, last);
        lastSerial[msg.sender] = signature.serial;
    }

    function _use(bytes32 part, uint32 quantity) private {
        uint256 held = stock(msg.sender, part);
        if (held < quantity) revert OutOfStock(part, quantity, held);
        _moved[msg.sender][part] -= int256(uint256(quantity));
        uint32 low = levels[part].low;
        if (held > low && held - quantity <= low) emit StockRanLow(msg.sender, part, held - quantity);
    }

    function _order(bytes32 id) private view returns (OrderEntry storage order) {
        order = orders[id];
        if (order.state == OrderState.Unknown) revert UnknownOrder(id);
    }

    function _requireRole(address account, Consortium.Role role) private view {
        if (consortium.roleOf(account) != role) revert WrongRole(account, role);
    }

    function _requireParty(address party) private view {
        if (msg.sender != party) revert NotTheParty(msg.sender, party);
    }

    function _requireNotBefore(uint32 earliest, uint32 time) private pure {
        if (time < earliest) revert TimeRunsBackwards(time, earliest);
    }
}
