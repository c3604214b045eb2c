// A table that folds away, with a filter and pages. Its rows are made when it is first opened.

function table(parent, { title, count, rows, note, open, formats = {}, page = 15 }) {
  const fold = html("details", { class: "card", "aria-label": title },
    html("summary", {}, title, html("small", {}, count ? number(count) : "none")));
  let built = false;
  const build = () => {
    if (built) return;
    built = true;
    if (note) fold.append(html("p", { class: "note" }, note));
    if (count) fold.append(...pages(title, rows(), formats, page));
  };
  fold.addEventListener("toggle", build);
  if (open) {
    fold.open = true;
    build();
  }
  parent.append(fold);
}

function pages(title, every, formats, page) {
  const keys = keysOf(every);
  const body = html("tbody");
  const place = html("span", { "aria-live": "polite" });
  let kept = every;
  let first = 0;
  let texts;

  function cell(key, value) {
    if (value != null && formats[key]) return html("td", { class: "short" }, formats[key](value));
    const text = typeof value === "boolean" ? (value ? "yes" : "no") : words(value);
    const short = text.replace(/0x[0-9a-f]{40,}/g, (digits) => `${digits.slice(0, 14)}…`);
    return html("td", { class: short.length > 40 ? "long" : "short", title: short !== text && text }, short);
  }
  function show(from) {
    if (from >= 0 && from < Math.max(kept.length, 1)) first = from;
    const shown = kept.slice(first, first + page);
    body.replaceChildren(...shown.map((row) => html("tr", {}, keys.map((key) => cell(key, row[key])))));
    place.textContent = shown.length
      ? `${number(first + 1)}–${number(first + shown.length)} of ${number(kept.length)}`
      : "No row matches";
    back.ariaDisabled = first === 0;
    on.ariaDisabled = first + page >= kept.length;
  }
  function filter(event) {
    const wanted = event.target.value.toLowerCase().split(/\s+/);
    texts ??= every.map((row) => words(Object.values(row)).toLowerCase());
    kept = every.filter((_, index) => wanted.every((word) => texts[index].includes(word)));
    show(0);
  }
  const back = button("‹", () => show(first - page), "Previous page");
  const on = button("›", () => show(first + page), "Next page");
  const search = html("input", { type: "search", placeholder: "Filter", "aria-label": `Filter ${title}`, oninput: filter });
  const heading = (key) => html("th", { scope: "col" }, spaced(key.replace(/_ci95$/, " ±")).replace(/^./, (c) => c.toUpperCase()));
  show(0);
  return [
    html("div", { class: "scrolls", tabindex: 0, role: "group", "aria-label": `Rows of ${title}` },
      html("table", {}, html("thead", {}, html("tr", {}, keys.map(heading))), body)),
    html("div", { class: "head controls" },
      html("div", { class: "tools" }, every.length > page && [search, back, on, place]),
      html("div", { class: "tools exports" }, csvButton(title, () => kept))),
  ];
}
