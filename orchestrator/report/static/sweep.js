const MOST_DRAWN = 60; // combinations

start(({ axes, figures, means, runs }) => {
  const parent = byId("sweep");
  const grid = gridIn(parent);
  const drawn = means.slice(0, MOST_DRAWN);
  const seeds = runs.length / means.length;
  const own = runs.slice(0, drawn.length * seeds);
  const settings = (row) => Object.fromEntries(axes.map((axis) => [axis, row[axis]]));
  const valueOf = (row, axis) =>
    typeof row[axis] === "string"
      ? row[axis].replace(/^\[\]$/, `no ${axis.split(".").at(-1)}`).replace(/"\w+": |[[\]{}"]/g, "")
      : `${axis.split(".").at(-1)} ${row[axis]}`;
  const nameOf = (row) => axes.map((axis) => valueOf(row, axis)).join(" · ") || "The scenario";
  const formats = {};
  for (const { key, title, share } of figures) {
    formats[key] = formats[`${key}_ci95`] = share ? percent : (value) => value.toFixed(3);
    const never = means.every((row) => !row[key]);
    chart(grid, {
      title,
      note: drawn.length < means.length && `The first ${MOST_DRAWN} combinations. The CSV has all.`,
      height: 50 + 34 * drawn.length,
      rows: () => means.map((row) => ({ ...settings(row), mean: row[key], ci95: row[`${key}_ci95`] })),
      draw: () => [
        [
          {
            mode: "markers", marker: { symbol: "circle-open", size: 7, color: colours.quiet }, hoverinfo: "x+text",
            x: own.map((row) => row[key]), y: own.map((_, place) => Math.floor(place / seeds) + 0.25),
            text: own.map((row) => `seed ${row.seed}`), visible: seeds > 1,
          },
          {
            mode: "markers", marker: { symbol: "diamond", size: 11, color: colours.accent }, hoverinfo: "x+text",
            x: drawn.map((row) => row[key]), y: range(drawn.length), text: drawn.map((row) => plain(nameOf(row))),
            error_x: { array: drawn.map((row) => row[`${key}_ci95`]), color: colours.accent, visible: seeds > 1 },
          },
        ],
        {
          showlegend: false,
          xaxis: { tickformat: share ? "~%" : "", nticks: 6, ...(never && { range: [-0.05, 1] }) },
          yaxis: namedDown(drawn.map(nameOf)),
        },
      ],
    });
  }
  const some = (row, keys) => ({ ...settings(row), ...Object.fromEntries(keys.filter((key) => key in row).map((key) => [key, row[key]])) });
  const keys = figures.map(({ key }) => key);
  table(parent, {
    title: "Means", count: means.length, open: true, formats,
    rows: () => means.map((row) => some(row, ["runs", ...keys.flatMap((key) => [key, `${key}_ci95`])])),
  });
  table(parent, { title: "Runs", count: runs.length, formats, rows: () => runs.map((row) => some(row, ["seed", ...keys, "failure"])) });
});
