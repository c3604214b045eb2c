// How the model came about, and how good it is.

function qualityChart(parent, run) {
  const rounds = run.training.rounds.filter((round) => round.loss != null);
  const title = "Quality by round";
  if (!rounds.length) {
    const why = `No round has a quality, as members signed no scores under ${run.training.rule}.`;
    parent.append(html("div", { class: "card" }, html("h3", {}, title), html("p", { class: "note" }, why)));
    return;
  }
  const x = rounds.map((each) => each.round);
  const names = [...new Set(rounds.flatMap((each) => Object.keys(each.update_losses)))];
  const rejected = rounds.flatMap(({ round, rejected, update_losses }) =>
    Object.entries(rejected).map(([name, reason]) => [round, update_losses[name], plain(`${name}: ${reason}`)]));
  chart(parent, {
    title,
    note: "The loss that members signed on their own validation flows: of the shared model before each round, and after each member's update. Lower is better.",
    rows: () => rounds.map(({ round, loss, update_losses }) =>
      ({ round, shared_model: loss, ...Object.fromEntries(names.map((name) => [`update_${name}`, update_losses[name]])) })),
    draw: () => [
      [
        leading("Shared", { x, y: rounds.map((each) => each.loss), zorder: 1, mode: x.length > 1 ? "lines" : "markers" }),
        ...names.map((name, place) => series(place, name, { x, y: rounds.map((each) => each.update_losses[name]) })),
        {
          name: "Rejected", mode: "markers", marker: { symbol: "x", size: 7, color: colours.bad },
          x: rejected.map((each) => each[0]), y: rejected.map((each) => each[1]), text: rejected.map((each) => each[2]),
        },
      ],
      { xaxis: { title: "Round", showgrid: false }, yaxis: { title: "Loss", type: "log", dtick: "D2", minorloglabels: "complete" } },
    ],
  });
}

function rocChart(parent, detection) {
  const curves = modelsOf(detection).filter(([, figures]) => figures.roc);
  if (!curves.length) return;
  const trace = ([name, { roc }], place) => {
    const points = { x: roc.false_positive_rate, y: roc.recall };
    const text = `${name} ${roc.area.toFixed(4)}`;
    const drawn = place ? series(place - 1, text, points) : leading(text, { ...points, zorder: 1 });
    return { ...drawn, line: { ...drawn.line, shape: "hv" } };
  };
  chart(parent, {
    title: "ROC",
    note: "On held-out flows, with the area under each curve. The ensemble's moves all its detectors' thresholds together.",
    rows: () => curves.flatMap(([model, { roc }]) =>
      roc.recall.map((recall, place) => ({ model, false_positive_rate: roc.false_positive_rate[place], recall }))),
    draw: () => [
      curves.map(trace),
      {
        xaxis: { title: "False positives", type: "log", dtick: 1, tickformat: "~%", hoverformat: ".3%" },
        yaxis: { title: "Attack flows flagged", tickformat: "~%", hoverformat: ".2%" },
      },
    ],
  });
}

function weightsChart(parent, run) {
  const nodes = Object.keys(run.nodes).filter((name) => run.nodes[name].weights?.length);
  if (!nodes.length) return;
  const detectors = Object.keys(run.detection.detectors);
  const choice = html("select", { "aria-label": "Whose weights", onchange: () => redraw() },
    nodes.map((name) => html("option", {}, name)));
  const redraw = chart(parent, {
    title: "Adaptive weights",
    note: "Each detector's say in naming a family, over one node's batches of validation flows. The node watches with their mean.",
    tools: choice,
    rows: () => nodes.flatMap((node) => run.nodes[node].weights.flatMap((weights, batch) =>
      weights.map((weight, place) => ({ node, batch: batch + 1, detector: detectors[place], weight })))),
    draw() {
      const batches = run.nodes[choice.value].weights;
      const x = batches.map((_, batch) => batch + 1);
      const mode = batches.length > 40 ? "lines" : "lines+markers";
      return [
        detectors.map((name, place) => series(place, detectorName(name), { x, y: batches.map((each) => each[place]), mode })),
        { xaxis: { title: `Batch at ${choice.value}`, showgrid: false, dtick: Math.ceil(x.length / 8) }, yaxis: { title: "Weight" } },
      ];
    },
  });
}

function aloneChart(parent, run, alone) {
  const models = [["Federated", run.detection], ...alone];
  const families = Object.keys(run.detection.recall);
  const values = (figures) => [figures.accuracy, ...families.map((family) => figures.recall[family])];
  const columns = ["Accuracy", ...families];
  chart(parent, {
    title: "Alone against federated",
    note: "Accuracy, and the recall of each family, on the same held-out flows. The stronger the shade, the more is missed.",
    height: 60 + 32 * models.length,
    least: 110 + 54 * columns.length,
    rows: () => models.map(([model, figures]) => ({
      model, accuracy: figures.accuracy, ...Object.fromEntries(families.map((family) => [`recall_${family}`, figures.recall[family]])),
    })),
    draw: () => [
      [heatmap(
        models.map(([name, figures]) => values(figures).map((value, place) =>
          ({ shade: 1 - value, text: percent(value, 1), hover: `${name}, ${columns[place]}: ${percent(value)}` }))),
        [[0, colours.well], [1, colours.bad]])],
      { xaxis: named(columns, { side: "top" }), yaxis: namedDown(models.map(([name]) => name)) },
    ],
  });
}

function training(parent, run) {
  qualityChart(parent, run);
  const pair = gridIn(parent);
  rocChart(pair, run.detection);
  weightsChart(pair, run);
  confusionChart(parent, run.detection);
  const alone = Object.entries(run.alone).map(([name, figures]) => [`${name} alone`, figures]);
  if (alone.length) aloneChart(parent, run, alone);

  const { rounds } = run.training;
  const rejected = rounds.flatMap(({ round, rejected }) =>
    Object.entries(rejected).map(([member, reason]) => ({ round, member, reason })));
  table(parent, { title: "Rejected updates", count: rejected.length, rows: () => rejected, open: rejected.length > 0, page: 5 });
  table(parent, {
    title: "Rounds, with round 0 for scaling",
    note: "Round 0 agrees on the scaling of features. An aggregator is overruled when no majority gets its result.",
    count: rounds.length,
    rows: () => rounds.map(({ round, aggregator, overruled, loss }) => ({ round, aggregator, overruled, loss })),
  });
  detectionTables(parent, run.detection, alone);
}
