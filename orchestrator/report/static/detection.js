// A model against labelled flows, in a run's report and in that of `detect`.

function confusionChart(parent, { confusion, flows }) {
  const classes = Object.keys(flows);
  const cells = () => confusion.map((row, actual) => row.map((count, taken) => ({
    shade: Math.sqrt(count / Math.max(flows[classes[actual]], 1)),
    text: count ? number(count) : "",
    hover: `${number(count)} ${classes[actual]} flows taken for ${classes[taken]}`,
  })));
  chart(parent, {
    title: "Confusion matrix",
    note: "Counts of flows, shaded by their share of the row.",
    height: Math.max(260, 70 + 24 * classes.length),
    least: 100 + 42 * classes.length,
    rows: () => confusion.flatMap((row, actual) =>
      row.map((count, taken) => ({ actual: classes[actual], taken_for: classes[taken], flows: count }))),
    draw: () => [
      [heatmap(cells(), [[0, colours.well], [1, colours.accent]])],
      { xaxis: named(classes, { title: "Taken for" }), yaxis: namedDown(classes, { title: "Actually" }) },
    ],
  });
}

const detectorName = (name) => (name.includes(":") ? name : name.toUpperCase());
const modelsOf = (detection) => [
  ["Ensemble", detection],
  ...Object.entries(detection.detectors).map(([name, figures]) => [detectorName(name), figures]),
];

function detectionTables(parent, detection, more = []) {
  const models = [...modelsOf(detection), ...more];
  const families = Object.entries(detection.recall);
  table(parent, {
    title: "Detectors",
    note: "An ensemble's macro-F1 includes the namer, a model that helps to name the family. A single detector's does not.",
    count: models.length,
    rows: () => models.map(([model, { accuracy, false_positive_rate, macro_f1 }]) =>
      ({ model, accuracy, false_positive_rate, "macro-F1": macro_f1 })),
    formats: { accuracy: percent, false_positive_rate: percent, "macro-F1": (value) => value.toFixed(3) },
  });
  table(parent, {
    title: "Recall by family",
    note: "The share of each family that is flagged as any attack.",
    count: families.length,
    rows: () => families.map(([family, recall]) => ({ family, flows: detection.flows[family], recall })),
    formats: { recall: percent, flows: number },
  });
}
