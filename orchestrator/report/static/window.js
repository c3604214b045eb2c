// Why one window got its verdict: each ballot, and the blocks that hold them.

const listed = (names) => new Intl.ListFormat("en-GB").format(names);

function reasons(run, window) {
  const span = run.spans[window];
  const members = run.seats.filter((seat) => covers(seat, window)).length;
  const { reporters, silent, links, disputed } = span;
  const rule = {
    network: `${reporters.length} of ${members} members voted attack, which is more than half.`,
    link: `Both ends of ${listed(links)} flagged more flows there than their thresholds allow.`,
    suspected: `${listed(reporters)} voted attack, but that is no majority, and no link was named by both its ends.`,
    undecided: "Nobody voted attack, but silence does not count as safety.",
    clear: "Every member voted, and no count passed its threshold.",
  }[kindOf(span)];
  const lone = linkRows(run, window)
    .filter((row) => row.named_by.length && !row.link.split("-").every((end) => Object.hasOwn(run.nodes, end)))
    .map((row) => row.link);
  const block = run.blocks.get(run.confirmed.get(window));
  return [
    rule,
    disputed.length && `The two ends of ${listed(disputed)} disagree, and the chain cannot tell which is right.`,
    kindOf(span) === "suspected" && lone.length && `Only one member watches ${listed(lone)}, so nobody can second it.`,
    silent.length && `${listed(silent)} cast no ballot in time.`,
    block && `It was agreed ${block.seconds - window * run.window_seconds} s after the window began, in block ${block.number}.`,
    !span.final && "The chain ends before this window closes, so ballots may be missing.",
  ].filter(Boolean).join(" ");
}

function countLine({ link, flagged, total, threshold, named }) {
  const share = (count) => `${clamp((100 * count) / Math.max(total, 1), 0, 100)}%`;
  return html("div", { class: named ? "count named" : "count" },
    html("span", {}, link),
    html("span", { class: "gauge", "aria-hidden": "true" },
      html("i", { style: `width: ${share(flagged)}` }), html("u", { style: `left: ${share(threshold)}` })),
    html("span", {}, `${number(flagged)} of ${number(total)} flagged ${named ? ">" : "≤"} threshold ${number(threshold)}`));
}

function ballotLines(run, seat, window) {
  const ballot = run.cast[window][seat];
  const who = (...vote) => html("div", {}, html("b", {}, run.nameOf(seat)), " ", chip(...vote), " ", ballot?.family);
  if (!ballot) return html("div", { class: "ballot" }, who("mute", "silent"));
  return html("div", { class: "ballot" },
    ballot.attack ? who("bad", "attack") : who("good", "clear"),
    html("div", {}, ballot.counts.map(countLine)),
    html("p", { class: "note" }, `Model of round ${ballot.round} · block ${ballot.block} · transaction `, hash(ballot.transaction)));
}

function blockLines(run, block, open) {
  const sealers = block.seals.map(([seat]) => run.nameOf(seat) ?? "an unknown key");
  return html("details", { class: "block", open: open && "" },
    html("summary", {}, `Block ${block.number}`, html("small", {}, sealers.length > 0 && `sealed by ${listed(sealers)}`)),
    facts([
      ["Hash", hash(block.hash)],
      ["Dated", `${block.seconds} s after window 0 began, with ${counted(block.transactions, "transaction")}`],
      block.proposer && ["Built by", `${block.proposer}, and final in round ${block.round}`],
      ...block.seals.map(([, seal], place) => [`Seal of ${sealers[place]}`, hash(seal)]),
    ]));
}

// Returns the function that shows a window.
function explorer(parent, run) {
  const heading = html("h3");
  const why = html("p", { class: "why" });
  const truth = html("p", { class: "note" });
  const [side, ballots] = [html("div"), html("div")];
  parent.append(heading, why, truth, html("div", { class: "explorer" }, side, ballots));
  let shown;
  const map = figure(side, { title: "Network map", rows: () => linkRows(run, shown) });
  const redraw = () => map.replaceChildren(drawMap(run, shown, map.clientWidth));
  redraws.push(redraw);

  return (window) => {
    shown = window;
    const span = run.spans[window];
    const { name, tone } = VERDICTS[kindOf(span)];
    const cast = run.cast[window].filter(Boolean);
    const distinct = (key) => [...new Set(cast.map((ballot) => ballot[key]))].sort((a, b) => a - b);
    const attested = (round) => run.models.find((model) => model.round === round)?.sha256;
    const injected = injectedAt(run, window).map((each) =>
      each.kind === "flood" && !Object.keys(span.flooded).length ? `${each.text}, at rest` : each.text);
    const wasOpen = Boolean(ballots.querySelector(".block[open]"));
    heading.replaceChildren(`Window ${window} `, chip(tone, name), span.family ? ` ${span.family}` : "");
    why.textContent = reasons(run, window);
    truth.textContent = `Injected by the scenario (the nodes are not told): ${injected.join("; ") || "nothing"}.`;
    ballots.replaceChildren();
    fill(ballots, {}, [
      html("h4", {}, "Ballots"),
      run.seats.map((seat, place) => covers(seat, window) && ballotLines(run, place, window)),
      cast.length > 0 && html("h4", {}, "Model and blocks"),
      facts(distinct("round").map((round) =>
        [`Round ${round}`, attested(round) ? hash(attested(round)) : "No such model was attested"])),
      distinct("block").map((block) => blockLines(run, run.blocks.get(block), wasOpen)),
    ]);
    redraw();
  };
}
