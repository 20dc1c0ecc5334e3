// SPDX-License-Identifier: GPL-3.0-or-later
// Charts that know nothing of sfit: axes, bars, intervals, heat maps and graphs.

const LETTER = 7; // about the width of one, in pixels

// An axis is {low, high, ticks: [[value, text]]}.
function linearAxis(low, high, count = 5, leastStep = 0) {
  if (!(high > low)) {
    return linearAxis(low - 1, low + 1, count, leastStep);
  }
  const rough = Math.max((high - low) / count, leastStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const decimals = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  const text = (value) => (decimals > 5 || step >= 1e6 ? significant(value, 2) : fixed(value, decimals));
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  const ticks = Array.from({ length }, (_, i) => (first + i) * step + 0);
  return { low, high, ticks: ticks.map((value) => [value, text(value)]) };
}

// Over the logarithms of the values.
function logAxis(low, high) {
  const axis = linearAxis(Math.floor(low), Math.ceil(high), 6, 1);
  const text = (power) => (power < -3 || power > 5 ? `1e${fixed(power, 0)}` : fixed(10 ** power, Math.max(0, -power)));
  return { ...axis, ticks: axis.ticks.map(([power]) => [power, text(power)]) };
}

function scale(axis, from, to) {
  return (value) => from + ((value - axis.low) / (axis.high - axis.low)) * (to - from);
}

// draw(x, y) gives the marks, from the two scales.
function plot({ width, height, across, up, label }, draw) {
  const left = 12 + LETTER * largest([2, ...up.ticks.map(([, text]) => text.length)]);
  const bottom = height - (label ? 38 : 22);
  const x = scale(across, left, width - 16);
  const y = scale(up, bottom, 10);
  return picture(width, height,
    up.ticks.map(([value, text]) => [
      svg("path", { class: "grid", d: `M${left},${y(value)}H${width - 16}` }),
      svg("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, text)]),
    across.ticks.map(([value, text]) =>
      svg("text", { x: x(value), y: bottom + 16, "text-anchor": "middle" }, text)),
    label && svg("text", { x: (left + width - 16) / 2, y: height - 4, "text-anchor": "middle" }, label),
    draw(x, y));
}

function polyline(points) {
  return points.map((point, i) => `${i ? "L" : "M"}${point}`).join("");
}

// A smooth curve through points that are evenly spaced across, with their parabolas' slopes.
function curve(points) {
  const last = points.length - 1;
  const y = (i) => points[i][1];
  const end = (i, way) => (way * (4 * y(i + way) - 3 * y(i) - y(i + 2 * way))) / 2;
  const slope = (i) => (i === 0 ? end(0, 1) : i === last ? end(last, -1) : (y(i + 1) - y(i - 1)) / 2);
  const third = (points[1][0] - points[0][0]) / 3;
  const handle = (i, way) => [points[i][0] + way * third, y(i) + (way * slope(i)) / 3];
  return points.map((point, i) => (i ? `C${handle(i - 1, 1)} ${handle(i, -1)} ${point}` : `M${point}`)).join("");
}

// Each row is [name, value, signed length]. A bar of length `longest` fills its row.
function bars(rows, longest) {
  return rows.map(([name, value, length]) => html("div", { class: "bar", title: name },
    html("i", { class: signOf(length), style: `width:${(100 * Math.abs(length)) / longest}%` }),
    html("span", { class: "label" }, shorten(name, 90)),
    html("span", { class: "soft" }, significant(value))));
}

// A value and its interval, for a table's cell.
function interval(axis, value, reach, tone) {
  const x = scale(axis, 8, 212);
  return picture(220, 18,
    axis.low <= 0 && axis.high >= 0 && svg("path", { class: "guide", d: `M${x(0)},0V18` }),
    svg("path", { class: `line ${tone}`, d: `M${x(value - reach)},9H${x(value + reach)}` }),
    svg("circle", { class: tone, cx: x(value), cy: 9, r: 4 }));
}

// The `count` indices with the most weight in all, in their own order.
function heaviest(length, count, cells, indicesOf) {
  const totals = new Array(length).fill(0);
  cells.forEach((cell) => indicesOf(cell).forEach((index) => { totals[index] += Math.abs(cell[2]); }));
  return [...totals.keys()].sort((a, b) => totals[b] - totals[a]).slice(0, count).sort((a, b) => a - b);
}

// Cells of one shade share a path, so that tens of thousands stay light.
function shadeCells(cells, most, box) {
  const shades = new Map();
  for (const [row, column, value] of cells) {
    const shade = Math.sign(value) * Math.ceil((20 * Math.abs(value)) / most);
    shades.set(shade, (shades.get(shade) ?? "") + box(row, column));
  }
  return [...shades].map(([shade, d]) =>
    svg("path", { class: signOf(shade), d, "fill-opacity": Math.abs(shade) / 20, "shape-rendering": "crispEdges" }));
}

// Cells are [row, column, value]. Past 48 a side, only every few rows are named, and pointing at a
// cell names it.
function heatMap({ rows, columns, cells, width, describe, format }) {
  const margin = (names) => 14 + LETTER * Math.min(16, largest(names.map((name) => name.length)));
  const left = margin(rows);
  const side = Math.min(56, (width - left) / Math.max(rows.length, columns.length));
  const upright = margin(columns) - 14 > side;
  const top = upright ? margin(columns) : 22;
  const gap = side > 8 ? 1 : 0;
  const most = largest(cells.map((cell) => Math.abs(cell[2])));
  const x = (column) => left + column * side;
  const y = (row) => top + row * side;
  const every = Math.ceil((side < 12 ? 17 : 12) / side);
  const name = (text, index, place) => index % every === 0 && svg("text", { class: "name", ...place }, shorten(text, 16));
  const map = picture(x(columns.length) + 2, y(rows.length) + 2,
    svg("rect", { class: "grid", x: left - 1, y: top - 1, width: columns.length * side + 1, height: rows.length * side + 1 }),
    shadeCells(cells, most, (row, column) => `M${x(column)},${y(row)}h${side - gap}v${side - gap}h${gap - side}z`),
    rows.map((text, row) => name(text, row, { x: left - 7, y: y(row + 0.5) + 4, "text-anchor": "end" })),
    columns.map((text, column) => name(text, column, upright
      ? { transform: `translate(${x(column + 0.5) + 4},${top - 7})rotate(-90)` }
      : { x: x(column + 0.5), y: top - 8, "text-anchor": "middle" })),
    side >= 36 && cells.map((cell) => svg("text", {
      class: Math.abs(cell[2]) > 0.6 * most ? "inverse" : "name",
      x: x(cell[1] + 0.5), y: y(cell[0] + 0.5) + 4, "text-anchor": "middle",
    }, format(cell))));

  const readout = html("div", { class: "soft small clip", style: `max-width:${width}px` },
    every > 1 ? `One name in ${every} is written. Point at a cell to read it.` : "Point at a cell to read it.");
  map.addEventListener("pointermove", (event) => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(map.getScreenCTM().inverse());
    const [row, column] = [Math.floor((at.y - top) / side), Math.floor((at.x - left) / side)];
    if (row in rows && column in columns) {
      readout.textContent = describe(cells.find((cell) => cell[0] === row && cell[1] === column) ?? [row, column, 0]);
    }
  });
  return html("div", {}, map, readout);
}

// Nodes on a circle. Edges are {from, to, weight, name}, strongest first.
function ring(nodes, edges) {
  const crowded = nodes.length > 20;
  const radius = crowded ? 210 : Math.min(180, 50 + 18 * nodes.length);
  const letters = crowded ? 22 : 25;
  const room = 20 + LETTER * Math.min(letters, largest(nodes.map((name) => name.length)));
  const [cx, cy] = [radius + room, radius + (crowded ? room : 32)];
  const angle = (node) => (2 * Math.PI * (node + 0.5)) / nodes.length - Math.PI / 2;
  const at = (node, reach) => [cx + reach * Math.cos(angle(node)), cy + reach * Math.sin(angle(node))];
  const edge = ({ from, to, weight, name }) => {
    const share = Math.abs(weight / edges[0].weight);
    const [a, b] = [at(from, radius), at(to, radius)];
    const bend = [(a[0] + b[0] + cx) / 3, (a[1] + b[1] + cy) / 3];
    return svg("path", {
      class: `line ${signOf(weight)}`, d: `M${a}Q${bend} ${b}`,
      style: `stroke-width:${0.6 + 6 * share ** 1.5};opacity:${0.12 + 0.8 * share}`,
    }, svg("title", {}, `${name}: ${significant(weight)}`));
  };
  const node = (name, index) => {
    const right = Math.cos(angle(index)) > -1e-9;
    const turn = crowded ? (angle(index) * 180) / Math.PI + (right ? 0 : 180) : 0;
    const [x, y] = at(index, radius);
    return [
      svg("circle", { class: "node", cx: x, cy: y, r: crowded ? 3.5 : 6 }),
      svg("text", {
        class: "name", dy: 4, "text-anchor": right ? "start" : "end",
        transform: `translate(${at(index, radius + (crowded ? 9 : 15))})rotate(${turn})`,
      }, shorten(name, letters), svg("title", {}, name))];
  };
  return picture(2 * cx, 2 * cy, [...edges].reverse().map(edge), nodes.map(node));
}
