// Nodes against windows. Height, pattern and words repeat whatever colour says.

const FEWEST_SHOWN = 10; // windows
const MOST_LANES = 4;

// Neighbouring windows with the same key, as {key, start, end}.
function stretches(length, keyOf) {
  const found = [];
  for (let window = 0; window < length; window++) {
    const key = keyOf(window);
    if (found.length && found.at(-1).key === key) found.at(-1).end++;
    else found.push({ key, start: window, end: window + 1 });
  }
  return found.filter((each) => each.key);
}

function inLanes(name, marks) {
  const lanes = [];
  for (const mark of marks.toSorted((one, other) => one.start - other.start)) {
    const free = lanes.find((lane) => lane.at(-1).end <= mark.start);
    if (free || lanes.length === MOST_LANES) (free ?? lanes.at(-1)).push(mark);
    else lanes.push([mark]);
  }
  return lanes.map((marks, place) => ({ name: place ? "" : name, height: 22, marks }));
}

function timelineRows(run) {
  const injected = (...kinds) =>
    run.injected.filter((each) => kinds.includes(each.kind)).map((each) => ({ ...each, key: each.kind }));
  const halts = run.halts.map(({ start, seconds }) => ({
    key: "halt",
    start,
    end: seconds == null ? run.windows : start + Math.ceil(seconds / run.window_seconds),
    text: "No blocks",
  }));
  const verdicts = stretches(run.windows, (window) => kindOf(run.spans[window]))
    .map((each) => ({ ...each, text: each.key !== "clear" && VERDICTS[each.key].name }))
    .map((each) => ({ ...each, shorter: each.text ? [each.text.split(" ")[0]] : [] }));
  return [
    ...inLanes("Injected", injected("flood", "surge")),
    ...inLanes("Faults", injected("fault")),
    ...inLanes("Chain", halts),
    { name: "Verdict", height: 34, marks: verdicts, bold: true },
    ...run.seats.map(({ name }, seat) =>
      ({ name, height: 20, marks: stretches(run.windows, (window) => voteOf(run, seat, window)) })),
  ];
}

// In the order of painting, so that what is rare stays visible among many windows.
const looks = () => ({
  clear: { fill: colours.calm, low: true, legend: "Clear" },
  silent: { fill: "url(#crossed)" },
  undecided: { fill: "url(#crossed)", legend: "Silent or undecided" },
  suspected: { fill: "url(#dotted)", stroke: colours.warn, halo: colours.warnSoft, legend: "Suspected" },
  link: { fill: "url(#striped)", stroke: colours.bad, halo: colours.badSoft, legend: "Link attack" },
  attack: { fill: colours.bad },
  network: { fill: colours.bad, ink: colours.card, legend: "Network attack, or a vote for attack" },
  surge: { fill: colours.blueSoft, stroke: colours.accent, dash: "3 2" },
  flood: { fill: colours.blueSoft, stroke: colours.accent },
  fault: { fill: colours.well, stroke: colours.quiet },
  halt: { fill: colours.well, stroke: colours.quiet, dash: "3 2" },
});

function patterns() {
  const tile = (id, ground, mark) =>
    svg("pattern", { id, width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" },
      svg("rect", { width: 6, height: 6, fill: ground }), mark);
  return svg("defs", {},
    tile("striped", colours.badSoft, svg("rect", { width: 2.5, height: 6, fill: colours.bad })),
    tile("dotted", colours.warnSoft, svg("circle", { cx: 3, cy: 3, r: 1.2, fill: colours.warn })),
    tile("crossed", colours.well, svg("path", { d: "M3 0V6M0 3H6", stroke: colours.quiet, "stroke-width": 0.8 })));
}

function paint(look, boxes) {
  const d = boxes.map(([x, y, width, height]) => {
    const drop = look.low ? height * 0.36 : 0;
    return `M${x.toFixed(1)} ${y + drop}h${width.toFixed(1)}v${height - 2 * drop}h${-width.toFixed(1)}z`;
  });
  return svg("path", { d: d.join(""), fill: look.fill, stroke: look.stroke, "stroke-dasharray": look.dash });
}

function drawRow(row, y, x, view, right) {
  const styles = looks();
  const marks = row.marks.filter((mark) => mark.end > view.start && mark.start < view.end);
  const box = (mark) => {
    const left = x(Math.max(mark.start, view.start));
    return [left, y + 2, Math.max(x(Math.min(mark.end, view.end)) - left, 1.5), row.height - 4];
  };
  const caption = (mark, place) => {
    const [left, , width] = box(mark);
    if (!mark.text || (row.bold && width < 30)) return null;
    const { ink, halo } = styles[mark.key];
    const middle = y + row.height / 2;
    const weight = row.bold ? 600 : 400;
    const inside = [mark.text, ...(mark.shorter ?? [])].find((text) => widthOf(text, weight) + 10 < width);
    if (inside) {
      const room = widthOf(inside, weight) + 8;
      return [
        halo && svg("rect", { x: left + (width - room) / 2, y: middle - 9, width: room, height: 18, rx: 3, fill: halo }),
        label(left + width / 2, middle, inside, { "text-anchor": "middle", "font-weight": weight, fill: ink ?? colours.ink }),
      ];
    }
    // Else beside its mark, or cut to fit, whichever leaves more to read.
    const beside = (marks[place + 1] ? box(marks[place + 1])[0] : right) - left - width;
    const letters = Math.floor((Math.max(beside, width) - 14) / (widthOf(mark.text) / mark.text.length));
    return !row.bold && letters > 3 && label(left + 4 + (beside > width ? width : 0), middle, clip(mark.text, letters));
  };
  return [
    label(0, y + row.height / 2, clip(row.name, 12), { "font-weight": row.bold && 700, fill: row.bold ? colours.ink : colours.muted }),
    Object.entries(Object.groupBy(marks, (mark) => mark.key))
      .sort(([one], [other]) => Object.keys(styles).indexOf(one) - Object.keys(styles).indexOf(other))
      .map(([key, alike]) => paint(styles[key], alike.map(box))),
    marks.map(caption),
  ];
}

function drawLegend(top, width) {
  let [x, y] = [1, top];
  const entries = Object.values(looks()).filter((look) => look.legend).map((look) => {
    const room = widthOf(look.legend) + 42;
    if (x + room - 16 > width) [x, y] = [1, y + 20];
    x += room;
    return [paint(look, [[x - room, y, 20, 13]]), label(x - room + 26, y + 7, look.legend, { fill: colours.muted })];
  });
  return [entries, y + 17];
}

function drawTimeline(rows, view, chosen, width) {
  const left = Math.max(...rows.map((row) => widthOf(clip(row.name, 12), 700))) + 10;
  const step = (width - 2 - left) / (view.end - view.start);
  const x = (window) => left + (window - view.start) * step;
  const top = 23;
  let y = top;
  let votes; // where the rows of nodes begin
  const drawn = rows.map((row) => {
    const gap = row.bold ? 5 : 0;
    y += row.height + 2 * gap;
    if (row.bold) votes = y;
    return drawRow(row, y - row.height - gap, x, view, width);
  });
  const every = range(7).flatMap((power) => [1, 2, 5].map((digit) => digit * 10 ** power))
    .find((windows) => windows * step > 55);
  const ticks = [];
  for (let at = Math.ceil(view.start / every) * every; at < view.end && x(at) < width - 16; at += every) {
    ticks.push(
      svg("path", { d: `M${x(at)} ${top}V${y + 4}`, stroke: colours.line }),
      label(x(at), y + 13, at, { "text-anchor": "middle", fill: colours.muted }));
  }
  const middle = x(chosen + 0.5);
  const half = Math.max(step, 4) / 2;
  const cursor = [
    svg("rect", { x: middle - half, y: top, width: 2 * half, height: y - top, fill: colours.ink, opacity: 0.14 }),
    svg("rect", { x: middle - half, y: votes, width: 2 * half, height: y - votes, rx: 2, fill: "none", stroke: colours.ink, "stroke-width": 1.5 }),
    svg("path", { d: `M${middle} ${top}l-5 -6h10z`, fill: colours.ink }),
    label(clamp(middle, 50, width - 50), 8, `Window ${chosen}`, { "text-anchor": "middle", "font-weight": 600 }),
  ];
  const [legend, height] = drawLegend(y + 30, width);
  const windowAt = (offset) => offset >= left && Math.min(view.start + Math.floor((offset - left) / step), view.end - 1);
  return [canvasOf(width, height, patterns(), ticks, drawn, cursor, legend), windowAt];
}

function timelineCsv(run) {
  return run.spans.map((span, window) => ({
    window,
    verdict: span.verdict,
    scope: span.scope,
    final: span.final,
    family: span.family,
    links: span.links,
    disputed: span.disputed,
    injected: injectedAt(run, window).map((each) => each.text),
    ...Object.fromEntries(run.seats.flatMap(({ name }, seat) =>
      covers(run.seats[seat], window) ? [[`vote_${name}`, voteOf(run, seat, window)]] : [])),
  }));
}

// Returns the function that chooses a window.
function timeline(parent, run, first, onChoose) {
  const rows = timelineRows(run);
  const last = run.windows - 1;
  // Spans also end where only the injected traffic changes.
  const said = ({ verdict, scope, reporters, silent }) => JSON.stringify([verdict, scope, reporters, silent]);
  const changes = stretches(run.windows, (window) => said(run.spans[window])).map((each) => each.start);
  let view = { start: 0, end: run.windows };
  let chosen = first;
  let windowAt;

  function draw() {
    const [picture, locate] = drawTimeline(rows, view, chosen, plot.clientWidth);
    plot.replaceChildren(picture);
    windowAt = locate;
    field.value = plot.ariaValueNow = chosen;
    plot.ariaValueText = `Window ${chosen}: ${VERDICTS[kindOf(run.spans[chosen])].name}`;
  }
  function zoom(factor) {
    const size = Math.min(Math.max(Math.round((view.end - view.start) * factor), FEWEST_SHOWN), run.windows);
    const start = clamp(chosen - (size >> 1), 0, run.windows - size);
    view = { start, end: start + size };
    draw();
  }
  function choose(window) {
    chosen = clamp(Math.trunc(window) || 0, 0, last);
    if (covers(view, chosen)) draw();
    else zoom(1);
    onChoose(chosen);
  }
  const keys = {
    ArrowLeft: () => choose(chosen - 1),
    ArrowRight: () => choose(chosen + 1),
    PageUp: () => choose(changes.findLast((start) => start < chosen) ?? 0),
    PageDown: () => choose(changes.find((start) => start > chosen) ?? last),
    Home: () => choose(0),
    End: () => choose(last),
    "+": () => zoom(1 / 3),
    "=": () => zoom(1 / 3),
    "-": () => zoom(3),
  };
  const field = html("input", { type: "number", min: 0, max: last, onchange: () => choose(Number(field.value)) });
  const plot = figure(parent, { title: "Timeline", rows: () => timelineCsv(run) });
  fill(plot, {
    class: "plot strip", role: "slider", tabindex: 0, "aria-label": "Timeline", "aria-valuemin": 0, "aria-valuemax": last,
    onclick(event) {
      const window = windowAt(event.clientX - plot.getBoundingClientRect().left);
      if (window !== false) choose(window);
    },
    onkeydown(event) {
      if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      keys[event.key]();
    },
  }, []);
  plot.parentElement.className = ""; // it never scrolls, and its focus ring must show
  plot.closest("figure").append(
    html("div", { class: "head controls" },
      html("p", { class: "note" }, "Click a window, or use the arrow keys, to see why it got its verdict."),
      html("div", { class: "tools" },
        button("«", keys.PageUp, "Previous change (Page Up)"),
        button("‹", keys.ArrowLeft, "Previous window"),
        html("label", {}, "Window ", field),
        button("›", keys.ArrowRight, "Next window"),
        button("»", keys.PageDown, "Next change (Page Down)"),
        button("+", keys["+"], "Zoom in"),
        button("−", keys["-"], "Zoom out"))));
  redraws.push(draw);
  draw();
  return choose;
}
