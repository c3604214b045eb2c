// A run's rows from ledger.py, indexed by window and by block.

const VERDICTS = {
  network: { name: "Network attack", tone: "bad" },
  link: { name: "Link attack", tone: "bad" },
  suspected: { name: "Suspected", tone: "warn" },
  undecided: { name: "Undecided", tone: "mute" },
  clear: { name: "Clear", tone: "good" },
};
const kindOf = (span) => span.scope ?? span.verdict;
const covers = (span, window) => span.start <= window && window < span.end;

function index(data) {
  const nameOf = (seat) => data.seats[seat]?.name;
  const ballots = data.ballots.map(([window, seat, round, family, block, transaction, rows]) => {
    const counts = rows.map(([link, flagged, total, threshold]) =>
      ({ link: data.links[link].name, flagged, total, threshold, named: flagged > threshold }));
    const attack = counts.some((count) => count.named);
    return { window, seat, member: nameOf(seat), attack, round, family, block, transaction, counts };
  });
  const blocks = new Map(data.blocks.map(([number, time, hash, transactions, proposer, round, seals]) =>
    [number, { number, seconds: time - data.epoch, hash, transactions, proposer: nameOf(proposer), round, seals }]));

  const cast = range(data.windows).map(() => []);
  for (const ballot of ballots) if (cast[ballot.window]) cast[ballot.window][ballot.seat] = ballot;
  const spans = new Array(data.windows);
  for (const span of data.verdicts) spans.fill(span, span.start, span.end);
  const confirmed = new Map();
  for (const { event, values, block } of data.events) {
    if (event === "AttackConfirmed" && !confirmed.has(values.window)) confirmed.set(values.window, block);
  }
  return { ...data, nameOf, ballots, blocks, cast, spans, confirmed };
}

function voteOf(run, seat, window) {
  if (!covers(run.seats[seat], window)) return null;
  const ballot = run.cast[window][seat];
  return ballot ? (ballot.attack ? "attack" : "clear") : "silent";
}

const injectedAt = (run, window) => run.injected.filter((each) => covers(each, window));
