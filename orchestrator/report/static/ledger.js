// The chain's contents as tables.

const STANDINGS = { good: "good", doubted: "warn", cheated: "bad" };

function ledger(parent, run, goTo) {
  const formats = {
    window: (window) => button(String(window), () => goTo(window), `Show window ${window}`),
    standing: (standing) => chip(STANDINGS[standing], standing),
  };
  const list = (title, items, rowsOf, more) =>
    table(parent, { title, count: items.length, rows: () => items.flatMap(rowsOf), formats, ...more });
  const blocks = [...run.blocks.values()];
  const blockRow = ({ number, seconds, transactions, proposer, round, seals, hash }) => ({
    block: number, second: seconds, transactions, built_by: proposer, round,
    sealed_by: seals.map(([seat]) => run.nameOf(seat)), hash: `0x${hash}`,
  });

  list("Standing", Object.entries(run.standing), ([name, { standing, member, refused_transactions, ...rest }]) => ({
    member: name, role: spaced(run.seats.findLast((seat) => seat.name === name).role), standing, seated: member, ...rest,
    improper_transactions: refused_transactions,
  }), { open: true });
  list("Evidence", run.events.filter((each) => each.event === "ConflictProven"), ({ values, block, transaction }) => ({
    against: values.seat, signed_twice: values.kind, height: values.height, round: values.round,
    reported_by: values.reporter, block, transaction: `0x${transaction}`,
  }), { note: "Two different signed statements where a member may sign one. The contract checked both." });
  list("Refused transactions", run.reverted, (row) => row,
    { note: "Only those that no honest member sends count as improper. A late ballot does not." });
  list("Blocks with round changes", blocks.filter((block) => block.round > 0), blockRow,
    { note: "The validators passed over as many proposers as the round says." });
  list("Blocks", blocks, blockRow, { note: "Seconds count from the start of window 0. Training comes before it." });
  list("Ballots", run.ballots, ({ window, member, attack, family, round, block, transaction, counts }) =>
    (counts.length ? counts : [{}]).map((count) => ({
      window, member, vote: attack ? "attack" : "clear", family, ...count,
      model_round: round, block, transaction: `0x${transaction}`,
    })), { note: "The BallotCast events, with a row for each link." });
  list("Other events", run.events, ({ block, event, values, transaction }) =>
    ({ block, event, values, transaction: `0x${transaction}` }));
  if (run.records.length) {
    list("Maintenance records", run.records, (row) => row,
      { note: "Each signature was checked again for this page. Descriptions stay encrypted, and times are UTC." });
  }
}
