function matrixChart(parent, { columns, rule }, rows, title, note) {
  const used = range(columns.length).filter((place) => rows.some((row) => row.cells[place] != null));
  const fullTitle = ({ title, plain }) => (plain ? `FedAvg: ${title}` : title);
  const cell = (row, place) => {
    const [value, column] = [row.cells[place], columns[place]];
    if (value == null) return { shade: null, text: "", hover: "" };
    const past = column.key === "backdoor_success" ? value >= column.bound : value > column.bound;
    const text = column.bound ? (100 * Math.max(value, 0)).toFixed(column.bound < 0.01 ? 2 : 1) : number(value);
    return {
      shade: past ? 1 : column.bound ? (0.5 * Math.max(value, 0)) / column.bound : 0,
      text: past ? `<b>✕ ${text}</b>` : text,
      hover: `${row.name}, ${fullTitle(column)}: ${text}`,
    };
  };
  const heading = ({ title, bound }) => `${title.replace(" ", "<br>")}<br>(bound ${100 * bound})`;
  const split = used.findIndex((place) => columns[place].plain);
  const side = (text, x) => ({ text: `<b>${plain(text)}</b>`, x, xanchor: "left", y: 1, yref: "paper", yshift: 74, showarrow: false, font: { color: colours.ink } });
  chart(parent, {
    title, note,
    height: 90 + 24 * rows.length,
    least: 190 + 80 * used.length,
    rows: () => rows.map((row) =>
      ({ case: row.name, ...Object.fromEntries(used.map((place) => [fullTitle(columns[place]), row.cells[place]])) })),
    draw: () => [
      [heatmap(rows.map((row) => used.map((place) => cell(row, place))),
        [[0, colours.well], [0.5, colours.warnSoft], [0.51, colours.bad], [1, colours.bad]])],
      {
        margin: { l: 10, r: 4, t: 84, b: 6 },
        xaxis: named(used, { side: "top", tickangle: 0, automargin: false, ticktext: used.map((place) => heading(columns[place])) }),
        yaxis: namedDown(rows.map((row) => row.name)),
        annotations: [side(`With ${rule}`, -0.5), ...(split > 0 ? [side("With plain FedAvg, to compare", split - 0.45)] : [])],
        shapes: split > 0 ? [{ type: "line", x0: split - 0.5, x1: split - 0.5, y0: 0, y1: 1, yref: "paper", line: { color: colours.ink, width: 2 } }] : [],
      },
    ],
  });
}

start((data) => {
  const parent = byId("stress");
  matrixChart(parent, data, data.matrix, "One attacking node",
    "Each cell is the worst over that case's nodes and seeds. Losses and the backdoor are in percentage points. ✕ is past its bound.");
  if (data.beyond.length) {
    matrixChart(parent, data, data.beyond, "Two and three attacking nodes",
      "Nothing is promised about these. They show where the system gives way.");
  }
  table(parent, {
    title: "Cases",
    count: data.cases.length,
    open: true,
    rows: () => data.cases.map(({ name, nodes, seed, passed, broken, accuracy, attempts, refusals }) =>
      ({ case: name, nodes, seed, result: passed ? "holds" : "breaks", broken, accuracy, tried: attempts, refused: refusals })),
    formats: { accuracy: percent, result: (word) => chip(word === "holds" ? "good" : "bad", word) },
  });
});
