function incidentCard({ family, target }, lines) {
  return html("div", { class: "card incident" },
    html("h3", {}, `${family} flood on ${target}`),
    facts(lines.map(([label, each]) => [label, each.join(". ")])));
}

function whenChart(parent, rows) {
  const targets = [...new Set(rows.map((row) => row.target))].slice(0, 40);
  const drawn = rows.filter((row) => targets.includes(row.target));
  const utc = (time) => time.replace("Z", "");
  chart(parent, {
    title: "When",
    note: drawn.length < rows.length && `The first ${targets.length} targets. The CSV has all.`,
    height: 80 + 30 * targets.length,
    rows: () => rows,
    draw: () => [
      [{
        mode: "lines+markers", line: { color: colours.bad, width: 14 }, hoverinfo: "x",
        marker: { symbol: "line-ns", size: 16, line: { color: colours.bad, width: 2 } },
        x: drawn.flatMap((row) => [utc(row.start), utc(row.end), null]),
        y: drawn.flatMap((row) => [targets.indexOf(row.target), targets.indexOf(row.target), null]),
      }],
      { xaxis: { title: "UTC", type: "date" }, yaxis: namedDown(targets) },
    ],
  });
}

function familiesChart(parent, families) {
  const [names, x] = [Object.keys(families), Object.values(families)];
  chart(parent, {
    title: "Flagged flows by family",
    height: 60 + 34 * names.length,
    rows: () => names.map((family) => ({ family, flows: families[family] })),
    draw: () => [
      [{ type: "bar", orientation: "h", x, y: range(x.length), text: x.map(number), hoverinfo: "x", marker: { color: colours.accent } }],
      { yaxis: namedDown(names) },
    ],
  });
}

start(({ incidents, explained, attacks, families, detection, files, window_seconds }) => {
  const parent = byId("detect");
  const endOf = ({ start, windows }) =>
    new Date(Date.parse(`${start.replace(" ", "T")}Z`) + 1000 * windows * window_seconds).toISOString();
  const spans = incidents?.map(({ top_sources, features, vectors, ...rest }) =>
    ({ ...rest, traffic: vectors.map(({ text }) => text).join(", ") }))
    ?? attacks.map((span) => ({ target: "All flows", ...span, end: endOf(span) }));
  if (spans.length) whenChart(parent, spans);
  gridIn(parent).append(...explained.map((lines, place) => incidentCard(incidents[place], Object.entries(lines))));
  if (Object.keys(families ?? {}).length) familiesChart(parent, families);
  if (detection) confusionChart(parent, detection);
  table(parent, { title: "Incidents", count: spans.length, rows: () => spans });
  if (detection) detectionTables(parent, detection);
  table(parent, { title: "Files", count: files.length, rows: () => files, open: true });
});
