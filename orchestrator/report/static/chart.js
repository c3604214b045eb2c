// Charts. Plotly takes longer to start than all the rest, so it waits until a chart comes near.

// Plotly reads some tags and entities in labels.
const plain = (text) =>
  String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

// Okabe and Ito's colours. The dash and the marker say the same without them.
const HUES = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"];
const DASHES = ["solid", "dash", "dot", "dashdot", "longdash"];
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "star", "pentagon"];

function series(index, name, more) {
  const color = HUES[index % HUES.length];
  return {
    name: plain(name),
    mode: "lines",
    line: { color, width: 1.6, dash: DASHES[index % DASHES.length] },
    marker: { color, size: 7, symbol: SYMBOLS[index % SYMBOLS.length] },
    ...more,
  };
}

const leading = (name, more) =>
  ({ name, mode: "lines", line: { color: colours.ink, width: 2.6 }, marker: { color: colours.ink }, ...more });

// An axis of names by place, as Plotly would merge equal names and read some as dates.
const named = (names, more) => ({
  tickvals: range(names.length),
  ticktext: names.map((name) => plain(clip(String(name), innerWidth < 600 ? 22 : 48))),
  range: [-0.5, names.length - 0.5],
  showgrid: false,
  ticklabeloverflow: "allow",
  ...more,
});
const namedDown = (names, more) => named(names, { range: [names.length - 0.5, -0.5], ...more });

function themed({ xaxis, yaxis, ...layout }) {
  const axis = (own = {}) => ({
    gridcolor: colours.line, zeroline: false, automargin: true, fixedrange: true, ticks: "", ticklabelstandoff: 5,
    ...own,
    title: { text: own.title, standoff: 8, font: { size: 12 } },
  });
  return {
    paper_bgcolor: colours.card,
    plot_bgcolor: colours.card,
    font: { family: colours.font, size: 12, color: colours.muted },
    margin: { l: 10, r: 14, t: 10, b: 10 },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", font: { size: 11, color: colours.ink } },
    xaxis: axis(xaxis),
    yaxis: axis(yaxis),
    ...layout,
  };
}

let loading;
const loadPlotly = () =>
  (loading ??= unpack("plotly").text().then((code) => document.head.append(html("script", {}, code))));

// `draw` gives the traces and the layout. Returns a function that draws the chart again.
function chart(parent, { draw, height = 320, least = 0, ...frame }) {
  let seen; // its first drawing
  const redraw = () => seen && render();
  async function render() {
    await loadPlotly();
    const [traces, layout] = draw();
    const width = Math.max(plot.parentElement.clientWidth, least);
    await Plotly.react(plot, traces, themed({ width, height, ...layout }), { displayModeBar: false, showTips: false });
    plot.dataset.drawn = "";
  }
  function see() {
    watcher.disconnect();
    return (seen ??= render());
  }
  async function picture() {
    await see();
    return Plotly.toImage(plot, { format: "svg", imageDataOnly: true, width: null, height: null });
  }
  const plot = figure(parent, { ...frame, picture });
  fill(plot, { role: "img", "aria-label": `${frame.title}. Its CSV has the same data.`, "data-chart": "" }, []);
  plot.style.height = `${height}px`;
  const near = (entries) => entries.some((entry) => entry.isIntersecting) && setTimeout(see);
  const watcher = new IntersectionObserver(near, { rootMargin: "150px" });
  watcher.observe(plot);
  addEventListener("beforeprint", see);
  redraws.push(redraw);
  return redraw;
}

// Cells are {shade: 0 to 1 or null, text, hover}. Their text says what the colour does.
function heatmap(cells, colorscale) {
  const each = (pick) => cells.map((row) => row.map(pick));
  return {
    type: "heatmap", colorscale, zmin: 0, zmax: 1, showscale: false, xgap: 2, ygap: 2, hoverongaps: false,
    z: each((cell) => cell.shade),
    text: each((cell) => cell.text),
    hovertext: each((cell) => plain(cell.hover)),
    hoverinfo: "text",
    texttemplate: "%{text}",
    textfont: { size: 11 },
  };
}

const gridIn = (parent) => parent.appendChild(html("div", { class: "grid" }));
