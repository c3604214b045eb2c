// The frame around a figure, and saving it as SVG, PNG or CSV.

function save(title, extension, blob) {
  const href = URL.createObjectURL(blob);
  const name = title.toLowerCase().replace(/[^a-z0-9]+/g, "-").replace(/^-|-$/g, "");
  html("a", { href, download: `${name}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function words(value) {
  if (Array.isArray(value)) return value.map(words).join(", ");
  if (value && typeof value === "object") {
    return Object.entries(value).map(([key, each]) => `${key}: ${words(each)}`).join("; ");
  }
  return String(value ?? "");
}

// As `write_csv` does: a spreadsheet would run text that starts like a formula.
function csvCell(value) {
  if (typeof value === "number") return value;
  const text = words(value).replace(/\p{C}/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
  const safe = /^\s*[=+\-@]/.test(text) ? `'${text}` : text;
  return /[",;]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function csvButton(title, rowsOf) {
  return button("CSV", () => {
    const rows = rowsOf();
    const keys = keysOf(rows);
    const lines = [keys, ...rows.map((row) => keys.map((key) => row[key]))];
    const text = lines.map((line) => `${line.map(csvCell).join(",")}\n`).join("");
    save(title, "csv", new Blob([text], { type: "text/csv" }));
  }, `Save ${title} as CSV`);
}

function keysOf(rows) {
  const keys = new Set();
  for (const row of rows) for (const key in row) keys.add(key);
  return [...keys];
}

async function toPng(picture) {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(picture)}`;
  await image.decode();
  const scale = Math.min(2, 16_000 / image.height); // browsers limit a canvas
  const canvas = html("canvas", { width: image.width * scale, height: image.height * scale });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

// Returns the element to draw in. `picture` gives what is drawn there as SVG text.
function figure(parent, { title, note, rows, picture, tools }) {
  const plot = html("div", { class: "plot" });
  const text = async () =>
    picture ? picture() : new XMLSerializer().serializeToString(plot.firstElementChild);
  const asSvg = async () => save(title, "svg", new Blob([await text()], { type: "image/svg+xml" }));
  const asPng = async () => save(title, "png", await toPng(await text()));
  parent.append(
    html("figure", { class: "card", "aria-label": title },
      html("figcaption", {},
        html("div", { class: "head" },
          html("h3", {}, title),
          html("div", { class: "tools exports" },
            tools,
            button("SVG", asSvg, `Save ${title} as SVG`),
            button("PNG", asPng, `Save ${title} as PNG`),
            csvButton(title, rows))),
        note && html("p", { class: "note" }, note)),
      html("div", { class: "scrolls" }, plot)));
  return plot;
}

const canvasOf = (width, height, ...children) =>
  svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": colours.font, "font-size": 12 },
    svg("rect", { width, height, fill: colours.card }), children);

const label = (x, y, text, more = {}) =>
  svg("text", { x, y, fill: colours.ink, "dominant-baseline": "central", ...more }, text);

const ruler = html("canvas").getContext("2d");

function widthOf(text, weight = 400) {
  ruler.font = `${weight} 12px ${colours.font}`;
  return ruler.measureText(text).width;
}
