// SPDX-License-Identifier: GPL-3.0-or-later
// Panels about the fit: the sweep, the way down, and the bowl.

// A whole section, as in {type: pairwise, graph: tree}, reads "pairwise, graph tree".
function settingText(value) {
  if (value === null || typeof value !== "object") {
    return String(value);
  }
  if (Array.isArray(value)) {
    return `[${value.map(settingText).join(", ")}]`;
  }
  const entry = ([key, item]) => (key === "type" ? "" : `${key} `) + settingText(item);
  return Object.entries(value).map(entry).join(", ");
}

function metricText(name, value) {
  return fixed(value, ["aic", "bic", "ebic"].includes(name) ? 1 : 4);
}

function sweepPanel() {
  const entries = [...(data.results.sweep ?? [])].sort((a, b) => (a.rank ?? Infinity) - (b.rank ?? Infinity));
  if (entries.length === 0) {
    return;
  }
  const { metric = "log_loss", folds } = data.results.validation ?? {};
  const score = (entry, name) => entry.metrics?.validation?.[name] ?? entry.fit?.[name];
  const spread = (entry) => entry.spread?.[metric] ?? 0;
  const scored = entries.filter((entry) => typeof score(entry, metric) === "number");
  const low = smallest(scored.map((entry) => score(entry, metric) - spread(entry)));
  const high = largest(scored.map((entry) => score(entry, metric) + spread(entry)));
  const axis = high > low ? { low, high } : { low: low - 1, high: low + 1 };
  const keys = [...new Set(entries.flatMap((entry) => Object.keys(entry.settings ?? {})))];
  const others = ["log_loss", "accuracy", "span_f1", "exact_match"]
    .filter((name) => name !== metric && entries.some((entry) => typeof score(entry, name) === "number"));
  const tested = (entry) => entry.metrics?.test?.[metric];
  const columns = [
    { title: "rank", cell: (entry) => fixed(entry.rank, 0) },
    ...keys.map((key) => ({
      title: key,
      cell: (entry) => [settingText(entry.settings[key]),
        key === keys[0] && Boolean(entry.metrics?.validation?.approximate)
          && html("span", { class: "badge" }, "approximate")],
    })),
    { title: "weights", number: true, cell: (entry) => fixed(entry.parameters, 0) },
    {
      title: words(metric), number: true,
      cell: (entry) => [metricText(metric, score(entry, metric)),
        spread(entry) > 0 && html("span", { class: "soft" }, ` ± ${metricText(metric, spread(entry))}`)],
    },
    {
      title: "",
      cell: (entry) => (scored.includes(entry)
        ? interval(axis, score(entry, metric), spread(entry), entry.rank === 1 ? "plus" : "faint")
        : Boolean(entry.separated) && html("span", { class: "badge" }, "no finite optimum")),
    },
    ...others.map((name) => ({ title: words(name), number: true, cell: (entry) => metricText(name, score(entry, name)) })),
    entries.some((entry) => tested(entry) !== undefined)
      && { title: `test ${words(metric)}`, number: true, cell: (entry) => metricText(metric, tested(entry)) },
  ];
  const how = folds > 1 ? `: the mean over ${folds} folds, ± their standard deviation` : "";
  panel({
    title: entries.length > 1 ? "Comparison" : "Validation",
    about: entries.length > 1
      ? `Ranked by ${words(metric)}${how}. The rest of this page shows the winner, fitted on all the training data.`
      : `Held-out ${words(metric)}${how}.`,
  }, html("div", { class: "scroll" }, table(columns, entries, (entry) => (entry.rank === 1 ? "winner" : ""))));
}

function traceFigure(title, points, makeAxis) {
  const values = points.map((point) => point[1]);
  const across = linearAxis(points[0][0], points.at(-1)[0], 6, 1);
  const up = makeAxis(smallest(values), largest(values));
  return figure(title, plot({ width: 496, height: 220, across, up, label: "iteration" }, (x, y) => {
    const placed = points.map(([iteration, value]) => [x(iteration), y(value)]);
    const [cx, cy] = placed.at(-1);
    return [
      svg("path", { class: "area", d: `${polyline(placed)}V${y(up.low)}H${placed[0][0]}z` }),
      svg("path", { class: "line", d: polyline(placed) }),
      svg("circle", { class: "plus", cx, cy, r: 3.5 })];
  }));
}

function tracePanel() {
  const objectives = data.trace.filter((row) => row[1] !== null).map((row) => [row[0], row[1]]);
  const norms = data.trace.filter((row) => row[2] > 0).map((row) => [row[0], Math.log10(row[2])]);
  if (objectives.length < 2) {
    return;
  }
  const { fit } = data.results;
  const padded = (low, high) => linearAxis(Math.max(0, low - (high - low) / 12), high);
  panel({
    title: "Convergence",
    about: `${counted(fit.iterations, "iteration")} and ${counted(fit.evaluations, "evaluation")} in `
      + `${significant(fit.seconds, 2)} s. Stop: ${fit.stop}.`,
  }, html("div", { class: "columns" },
    traceFigure(data.run.pseudolikelihood ? "Objective (pseudolikelihood)" : "Objective", objectives, padded),
    norms.length > 1 && traceFigure("Gradient norm", norms, logAxis)));
}

function bowlFigure(slice) {
  const rises = slice.points.map((point) => point[1]);
  const sampled = slice.taken < slice.holders;
  const across = linearAxis(slice.points[0][0], slice.points.at(-1)[0], 4);
  const up = linearAxis(smallest(rises), largest(rises), 4);
  return figure(slice.feature,
    slice.part !== "" && html("div", { class: "soft small clip", title: slice.part }, slice.part),
    plot({ width: 236, height: 170, across, up }, (x, y) => {
      const d = curve(slice.points.map(([weight, rise]) => [x(weight), y(rise)]));
      return [
        svg("path", { class: "area", d: `${d}V${y(up.low)}H${x(across.low)}z` }),
        svg("path", { class: sampled ? "line sampled" : "line", d }),
        svg("circle", { class: "minus", cx: x(slice.weight), cy: y(0), r: 4.5 })];
    }),
    caption(`Fitted at ${significant(slice.weight)}. `, sampled
      ? `Estimated from ${fixed(slice.taken, 0)} of the ${counted(slice.holders, "example")} it touches.`
      : `Exact, over the ${counted(slice.holders, "example")} it touches.`));
}

function bowlPanel() {
  // A sample is drawn around an optimum, so it says nothing of a fit that stopped short of one.
  const slices = data.bowl.filter((slice) => slice.points.every((point) => point[1] !== null)
    && (slice.taken === slice.holders || data.results.fit.converged));
  if (slices.length > 0) {
    panel({
      title: "The bowl",
      about: `How far the objective rises from ${significant(data.results.fit.objective, 6)} as one main weight moves `
        + "between 0 and twice its value, with the others held.",
      approximate: slices.some((slice) => slice.taken < slice.holders),
    }, html("div", { class: "columns narrow" }, slices.map(bowlFigure)));
  }
}
