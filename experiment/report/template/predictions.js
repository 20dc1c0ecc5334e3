// SPDX-License-Identifier: GPL-3.0-or-later
// Panels about the predictions, on the test examples or else on the training ones.

const shownName = data.run.held_out ? "test" : "training";
const approximated = data.run.approximate_outputs || data.run.approximate_probabilities;

function reliabilityFigure(bins) {
  const axis = linearAxis(0, 1);
  const most = largest(bins.map((bin) => bin.count));
  const chart = plot({ width: 400, height: 380, across: axis, up: axis, label: "probability given" }, (x, y) => [
    svg("path", { class: "guide", d: polyline([[x(0), y(0)], [x(1), y(1)]]) }),
    svg("path", { class: "line", style: "opacity:0.35", d: polyline(bins.map((bin) => [x(bin.confidence), y(bin.accuracy)])) }),
    bins.map((bin) => svg("circle",
      { class: "plus", cx: x(bin.confidence), cy: y(bin.accuracy), r: 2.5 + 7 * Math.sqrt(bin.count / most) },
      svg("title", {}, `${counted(bin.count, "prediction")} at ${fixed(bin.confidence, 3)}: ${fixed(bin.accuracy, 3)} right`)))]);
  return figure("Reliability: the share that is right", chart,
    caption("Below the diagonal the model is too sure. Larger dots hold more predictions."));
}

function labelScores(labels) {
  const score = (name) => ({ title: words(name), number: true, cell: (row) => fixed(row[name], 3) });
  return figure(`Scores by ${data.run.label_noun}`, html("div", { class: "scroll", style: "max-height:400px" }, table([
    { title: data.run.label_noun, cell: (row) => row.label },
    score("precision"), score("recall"), score("f1"),
    { title: "support", number: true, cell: (row) => fixed(row.support, 0) },
  ], [...labels].sort((a, b) => b.support - a.support))));
}

function predictionsPanel() {
  const { reliability = [], labels = [] } = data.details ?? {};
  if (reliability.length + labels.length > 0) {
    panel({
      title: "Predictions",
      about: data.run.held_out ? "On the test examples." : "On the training examples, which flatter the model.",
      approximate: approximated,
    }, html("div", { class: "columns" },
      reliability.length > 0 && reliabilityFigure(reliability), labels.length > 0 && labelScores(labels)));
  }
}

function sharesPanel() {
  const rows = [...data.shares ?? []].sort((a, b) => b.observed - a.observed);
  if (rows.length === 0) {
    return;
  }
  const most = largest(rows.flatMap((row) => [row.observed, row.predicted]));
  const bar = (share, y, tone) => svg("rect", { class: tone, x: 0, y, width: (420 * share) / most, height: 8, rx: 2 });
  const percent = (key) => ({ title: key, number: true, cell: (row) => `${fixed(100 * row[key], 1)}%` });
  panel({
    title: "Shares",
    about: [`How often each candidate was chosen (grey), and its mean probability (blue), in the ${shownName} examples.`,
      !data.run.held_out && " A constant for each candidate, fitted without a penalty, makes the two equal."],
    approximate: data.run.approximate_probabilities,
  }, html("div", { class: "scroll", style: "max-height:480px" }, table([
    { title: "candidate", cell: (row) => row.name },
    percent("observed"), percent("predicted"),
    { title: "", cell: (row) => picture(420, 18, bar(row.observed, 0, "faint"), bar(row.predicted, 10, "plus")) },
  ], rows)), caption("For scenarios and elasticities, run sfit shares."));
}

function mistakePlace(mistake) {
  if (mistake.item) {
    const around = (text) => html("span", { class: "soft" }, text);
    return [around(`${mistake.before} `), html("mark", {}, mistake.item), around(` ${mistake.after}`)];
  }
  return mistake.label ?? `item ${mistake.position}`;
}

function mistakesPanel() {
  const count = largest(data.mistakes.map((list) => list.length));
  const mistakes = data.mistakes.flat().sort((a, b) => b.confidence - a.confidence || a.example - b.example).slice(0, count);
  if (mistakes.length === 0) {
    return;
  }
  const located = mistakes.some((mistake) => mistake.item || mistake.label || mistake.position > 1);
  panel({
    title: "Confident mistakes",
    about: `The wrong predictions that the model was surest of, among the ${shownName} examples. Some may be errors in the data.`,
    approximate: approximated,
  }, table([
    { title: "example", cell: (row) => [fixed(row.example, 0), row.line > 0 && html("span", { class: "soft small" }, ` line ${row.line}`)] },
    located && { title: "where", cell: mistakePlace },
    { title: "gold", cell: (row) => html("span", { class: "gold" }, row.gold) },
    { title: "predicted", cell: (row) => html("span", { class: "wrong" }, row.predicted) },
    { title: "probability", number: true, cell: (row) => (row.confidence >= 0.99995 ? "> 0.9999" : fixed(row.confidence, 4)) },
  ], mistakes));
}
