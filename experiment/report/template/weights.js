// SPDX-License-Identifier: GPL-3.0-or-later
// Panels about the weights. They go by the shape of each table, so they fit any structure.

const MOST_NAMES = 256; // on a side of a heat map
const MOST_NODES = 60;
const MOST_EDGES = 150;
const MOST_CARDS = 24; // of labels at once

function coefficientsPanel() {
  if (!data.coefficients) {
    return;
  }
  const { statistic, rows, notes } = data.coefficients;
  const known = ({ estimate }) => estimate.std_error !== null;
  const tested = ({ estimate }) => estimate.p !== null;
  // Weights have units of their own, so each interval is drawn against its own size.
  const drawn = ({ estimate: { value, high, p } }) => {
    const size = Math.abs(value) + high - value;
    return interval({ low: -size, high: size }, value, high - value, p < 0.05 ? signOf(value) : "faint");
  };
  const range = ({ estimate }) => `${significant(estimate.low)} to ${significant(estimate.high)}`;
  const tests = rows.some(tested) ? [
    { title: statistic, number: true, cell: (row) => fixed(row.estimate.z, 2) },
    { title: "p", number: true, cell: (row) => (tested(row) && row.estimate.p < 1e-4 ? "< 0.0001" : fixed(row.estimate.p, 4)) },
    { title: "95% interval", number: true, cell: (row) => tested(row) && range(row) },
    { title: "", cell: (row) => tested(row) && drawn(row) },
  ] : [];
  panel({
    title: "Coefficients",
    about: "In the data's own units."
      + (tests.length ? " Each interval is drawn on its own scale around 0, and is grey if it includes 0." : ""),
  }, html("div", {}, html("div", { class: "scroll" }, table([
    { title: "weight", cell: (row) => row.expression ?? weightName(row) },
    { title: "estimate", number: true, cell: (row) => (known(row) ? significant(row.estimate.value, 4) : "not identified") },
    { title: "std. error", number: true, cell: (row) => significant(row.estimate.std_error, 4) },
    ...tests,
  ], rows)), ...notes.map((note) => caption(note))));
}

function gridPicture(matrix, cells, nameOf) {
  const rows = heaviest(matrix.rows.length, MOST_NAMES, cells, (cell) => [cell[0]]);
  const columns = heaviest(matrix.columns.length, MOST_NAMES, cells, (cell) => [cell[1]]);
  const places = (indices) => new Map(indices.map((index, place) => [index, place]));
  const [rowPlaces, columnPlaces] = [places(rows), places(columns)];
  const kept = cells.filter((cell) => rowPlaces.has(cell[0]) && columnPlaces.has(cell[1]));
  return html("div", {},
    heatMap({
      rows: rows.map((row) => matrix.rows[row]),
      columns: columns.map((column) => matrix.columns[column]),
      cells: kept.map(([row, column, value]) => [rowPlaces.get(row), columnPlaces.get(column), value]),
      width: 680,
      describe: ([row, column, value]) => `${nameOf([rows[row], columns[column]])}: ${significant(value)}`,
      format: (cell) => fixed(cell[2], Math.abs(cell[2]) < 10 ? 1 : 0),
    }),
    kept.length < cells.length && caption(`The ${MOST_NAMES} rows and columns with the most weight.`));
}

// The strongest edges, as far as their nodes fit.
function graphPicture(matrix, cells, nameOf) {
  const nodes = new Set();
  const chosen = [];
  for (const cell of cells.slice(0, MOST_EDGES)) {
    if (nodes.size + 2 <= MOST_NODES || (nodes.has(matrix.rows[cell[0]]) && nodes.has(matrix.columns[cell[1]]))) {
      nodes.add(matrix.rows[cell[0]]).add(matrix.columns[cell[1]]);
      chosen.push(cell);
    }
  }
  const all = [...new Set([...matrix.rows, ...matrix.columns])];
  const names = all.length <= MOST_NODES ? all : all.filter((name) => nodes.has(name));
  return html("div", {},
    ring(names, chosen.map((cell) => ({
      from: names.indexOf(matrix.rows[cell[0]]), to: names.indexOf(matrix.columns[cell[1]]), weight: cell[2], name: nameOf(cell),
    }))),
    chosen.length < cells.length && caption(`${chosen.length} of the strongest among ${counted(cells.length, "edge")}.`));
}

function matrixPanel(matrix) {
  const cells = Array.from({ length: matrix.cells.length / 3 }, (_, i) => matrix.cells.slice(3 * i, 3 * i + 3))
    .sort((a, b) => Math.abs(b[2]) - Math.abs(a[2]));
  if (cells.length === 0) {
    return;
  }
  const nameOf = ([row, column]) =>
    matrix.rows[row] + (matrix.shape === "list" ? "" : matrix.separator + matrix.columns[column]);
  const count = { list: 12, grid: 10, graph: 5 }[matrix.shape];
  const side = (title, sign) => {
    const rows = cells.filter((cell) => sign * cell[2] > 0).slice(0, count).map((cell) => [nameOf(cell), cell[2], cell[2]]);
    return rows.length > 0 && figure(title, bars(rows, Math.abs(cells[0][2])));
  };
  const sides = [side("Most favoured", 1), side("Most avoided", -1)];
  const draw = { grid: gridPicture, graph: graphPicture }[matrix.shape];
  panel({
    title: draw ? `${matrix.table.replace(/^./, (letter) => letter.toUpperCase())} weights` : `Weights of [${matrix.table}]`,
    about: [
      matrix.shape === "grid" && matrix.separator.includes("->") && "From each row to each column. ",
      matrix.shape === "graph" && "Thicker lines are stronger. ",
      "Blue raises an output's score and orange lowers it.",
      matrix.features > 1 && ` Shown for ${matrix.feature}, the strongest of ${counted(matrix.features, "feature")}.`,
      matrix.cut && " Only the strongest weights are drawn."],
  }, draw
    ? html("div", { class: "beside" }, draw(matrix, cells, nameOf), html("div", { class: "columns narrow" }, sides))
    : html("div", { class: "columns" }, sides));
}

function featureCard(column, roomy, longest) {
  const side = (sign, count) => column.features.filter((feature) => sign * feature[2] > 0).slice(0, count);
  return figure(column.name, bars([...side(1, roomy ? 8 : 5), ...side(-1, roomy ? 8 : 2).reverse()], longest));
}

function strongestPanel({ table: name, columns, left_out: leftOut }) {
  // The coefficients already list every feature of a lone column.
  if (columns.length === 0 || (columns.length === 1 && data.coefficients)) {
    return;
  }
  const roomy = columns.length <= 3;
  const longest = largest(columns.flatMap((column) => column.features.map((feature) => Math.abs(feature[2]))));
  const cards = html("div", { class: roomy ? "columns" : "columns narrow" });
  const rest = caption();
  const show = (typed) => {
    const found = columns.filter((column) => column.name.toLowerCase().includes(typed.toLowerCase()));
    cards.replaceChildren(...found.slice(0, MOST_CARDS).map((column) => featureCard(column, roomy, longest)));
    rest.textContent = found.length > MOST_CARDS ? `and ${found.length - MOST_CARDS} more: type a name above.` : "";
  };
  const filter = html("input", { type: "search", placeholder: `Find one of ${columns.length}`, "aria-label": "Find a label" });
  filter.addEventListener("input", () => show(filter.value));
  show("");
  panel({
    title: data.strongest.length > 1 ? `Strongest features: ${name}` : "Strongest features",
    about: ["For (blue) and against (orange), with their weights. A number's bar is its weight times its standard "
      + "deviation, so units do not decide.", leftOut > 0 && ` The last ${fixed(leftOut, 0)} labels are left out.`],
  }, columns.length > MOST_CARDS && filter, cards, rest);
}
