// SPDX-License-Identifier: GPL-3.0-or-later
// The heading, and the order of the panels. Each panel leaves itself out if it does not fit the run.

function tiles() {
  const { metrics = {}, fit } = data.results;
  const [set, shown = {}] = [["test", metrics.test], ["validation", metrics.validation]]
    .find(([, values]) => typeof values?.accuracy === "number") ?? ["training", metrics.train];
  const repeats = (name) => (name === "accuracy" && "uas" in shown) || (name === "exact_match" && shown[name] === shown.accuracy);
  const measured = ["span_f1", "uas", "kendall_tau", "first_accuracy", "mae", "accuracy", "micro_f1", "exact_match", "log_loss", "calibration_error"]
    .filter((name) => typeof shown[name] === "number" && !repeats(name))
    .map((name) => [`${set} ${words(name)}`, (approximated ? "≈ " : "") + metricText(name, shown[name])]);
  const criteria = ["aic", "bic"].filter((name) => typeof fit[name] === "number")
    .map((name) => [words(name), metricText(name, fit[name])]);
  // Where there is an AIC, the objective is minus the log-likelihood.
  const fitted = [
    typeof fit.aic === "number" ? ["log-likelihood", significant(-fit.loss, 6)] : ["objective", significant(fit.objective, 6)],
    typeof fit.mcfadden_r2 === "number" && ["McFadden's R²", fixed(fit.mcfadden_r2, 4)]].filter(Boolean);
  return html("div", { class: "tiles" }, [...measured, ...fitted, ...criteria]
    .map(([name, value]) => html("div", { class: "tile" }, html("span", { class: "soft small" }, name), html("b", {}, value))));
}

function notices() {
  const { fit } = data.results;
  return [
    !fit.converged && `This fit did not converge: ${fit.stop}.`,
    data.run.pseudolikelihood && "Fitted by pseudolikelihood, which approximates the likelihood.",
    approximated && "This structure's predictions are approximate, and so are the metrics drawn from them.",
    data.collinear > 0 && `${counted(data.collinear, "weight")} cannot be identified from this data: other values predict the same.`,
  ].filter(Boolean).map((text) => html("p", { class: "notice" }, text));
}

function heading() {
  const { run, results: { model } } = data;
  const facts = [
    `${model.structure} on ${run.task} data`,
    run.labels > 0 && counted(run.labels, run.label_noun),
    counted(model.parameters, "weight") + (model.nonzero < model.parameters ? ` (${fixed(model.nonzero, 0)} not 0)` : ""),
    run.l1 > 0 && `l1 = ${run.l1}`,
    run.l2 > 0 && `l2 = ${run.l2}`,
    run.l1 + run.l2 === 0 && "no penalty"];
  document.title = `${run.name} · sfit report`;
  fill(document.getElementById("heading"), {}, [
    html("p", { class: "brand" }, "SFIT REPORT"),
    html("h1", {}, run.name),
    html("p", { class: "soft" }, facts.filter(Boolean).join(" · ")),
    notices(),
    tiles()]);
}

heading();
sweepPanel();
coefficientsPanel();
sharesPanel();
data.matrices.forEach(matrixPanel);
tracePanel();
bowlPanel();
data.strongest.forEach(strongestPanel);
predictionsPanel();
mistakesPanel();
document.getElementById("footer").textContent =
  `sfit ${data.results.version ?? ""} · The numbers at full precision are in results.json, beside this page.`;
