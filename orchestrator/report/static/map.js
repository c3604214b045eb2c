// The network in one window: what was said of each link, and what was done to it.

function linkRows(run, window) {
  const span = run.spans[window];
  const groups = injectedAt(run, window).flatMap((each) => (each.groups ? [each.groups] : []));
  const ballots = run.cast[window].filter(Boolean);
  return run.links.filter((link) => covers(link, window)).map(({ name }) => {
    const ends = name.split("-");
    const namers = ballots.filter((ballot) => ballot.counts.some((count) => count.named && count.link === name));
    const apart = (split) => split.some((group) => group.includes(ends[0]) !== group.includes(ends[1]));
    return {
      link: name,
      named_by: namers.map((ballot) => ballot.member),
      confirmed: span.links.includes(name),
      injected: Object.hasOwn(span.flooded, name) ? span.flooded[name] : [],
      cut: ends.every((end) => Object.hasOwn(run.nodes, end)) && groups.some(apart),
    };
  });
}

const strokes = () => ({
  flooded: { stroke: colours.blueSoft, "stroke-width": 15, "stroke-linecap": "round" },
  quiet: { stroke: colours.quiet, "stroke-width": 1.3 },
  named: { stroke: colours.warn, "stroke-width": 3, "stroke-dasharray": "6 4" },
  confirmed: { stroke: colours.bad, "stroke-width": 5 },
});

function drawMap(run, window, width) {
  const links = linkRows(run, window);
  const names = [...new Set([...Object.keys(run.nodes), ...links.flatMap(({ link }) => link.split("-"))])];
  const height = 300;
  const radius = clamp(260 / names.length, 6, 22);
  const at = new Map(names.map((name, place) => {
    const angle = (2 * Math.PI * place) / names.length;
    return [name, [width / 2 + Math.min(width / 2 - 45, 150) * Math.sin(angle), height / 2 - 108 * Math.cos(angle)]];
  }));
  const styles = strokes();
  const centred = { "text-anchor": "middle" };
  const cross = (x, y) => [
    svg("circle", { cx: x, cy: y, r: 8, fill: colours.card }),
    svg("path", { d: `M${x - 4} ${y - 4}l8 8m0 -8l-8 8`, stroke: colours.ink, "stroke-width": 2 }),
  ];
  const ends = (row) => row.link.split("-").map((end) => at.get(end));
  const line = (row, style) => svg("path", { d: `M${ends(row).join("L")}`, ...style });

  function node(name) {
    const [x, y] = at.get(name);
    if (!Object.hasOwn(run.nodes, name)) {
      return [
        svg("rect", { x: x - 6, y: y - 6, width: 12, height: 12, fill: colours.card, stroke: colours.quiet }),
        label(x, y + (y < height / 2 ? -16 : 17), name, { ...centred, fill: colours.muted }),
      ];
    }
    const seat = run.seats.findIndex((each) => each.name === name && covers(each, window));
    const vote = seat < 0 ? "no seat" : voteOf(run, seat, window);
    const down = injectedAt(run, window).some((each) => each.down === name);
    const attack = vote === "attack";
    const roomy = widthOf(name, 600) < 2 * radius - 4;
    const state = down ? "down" : vote;
    return [
      svg("circle", {
        cx: x, cy: y, r: radius, "stroke-width": 1.5, fill: attack ? colours.bad : colours.card,
        stroke: attack ? colours.bad : colours.muted, "stroke-dasharray": !attack && vote !== "clear" && "3 3",
      }, svg("title", {}, `${name}: ${state}`)),
      roomy && label(x, y, name, { ...centred, "font-weight": 600, fill: attack ? colours.card : colours.ink }),
      names.length <= 32 && label(x, y + (y < height / 2 ? -1 : 1) * (radius + 10), roomy ? state : `${clip(name, 12)}: ${state}`,
        { ...centred, fill: colours.muted, "font-size": 11, stroke: colours.card, "stroke-width": 3, "paint-order": "stroke" }),
    ];
  }
  const entries = [["confirmed", "Named by both ends"], ["named", "By one end"], ["flooded", "Flood injected"]];
  if (links.some((row) => row.cut)) entries.push(["cut", "Partitioned"]);
  const legend = entries.map(([key, text], place) => {
    const [x, y] = [8 + (place % 2) * width * 0.56, height + 12 + (place >> 1) * 20];
    const sample = key === "cut" ? cross(x + 9, y) : svg("path", { d: `M${x} ${y}h18`, ...styles[key] });
    return [sample, label(x + 30, y, text, { fill: colours.muted })];
  });
  return canvasOf(width, height + 44,
    links.filter((row) => row.injected.length).map((row) => line(row, styles.flooded)),
    links.map((row) => line(row, styles[row.confirmed ? "confirmed" : row.named_by.length ? "named" : "quiet"])),
    links.filter((row) => row.cut).map(ends).map(([[x, y], [u, v]]) => cross((x + u) / 2, (y + v) / 2)),
    names.map(node),
    legend);
}
