// SPDX-License-Identifier: GPL-3.0-or-later
// Elements and numbers. Names from the data only ever become text nodes, never markup.

const data = JSON.parse(document.getElementById("data").textContent);

// Children may be nodes, texts or lists of them; null and false are left out.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== undefined && child !== false) {
      node.append(child);
    }
  }
  return node;
}

function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function picture(width, height, ...children) {
  return svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, role: "img" }, children);
}

function fixed(number, decimals) {
  if (typeof number !== "number") {
    return "–";
  }
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return number.toLocaleString("en-US", digits).replace("-", "−");
}

function significant(number, digits = 3) {
  const size = Math.abs(number);
  if (typeof number !== "number" || size === 0) {
    return fixed(number, 0);
  }
  if (size < 1e-4 || size >= 1e9) {
    return number.toExponential(digits - 1).replaceAll("-", "−");
  }
  return fixed(number, Math.max(0, digits - 1 - Math.floor(Math.log10(size))));
}

function counted(count, noun) {
  return `${fixed(count, 0)} ${noun}${count === 1 ? "" : "s"}`;
}

// The end is kept too, since names of one family often differ only there.
function shorten(text, length) {
  const letters = [...text];
  const tail = Math.floor(length / 4);
  return letters.length > length ? [...letters.slice(0, length - tail - 1), "…", ...letters.slice(-tail)].join("") : text;
}

function largest(numbers) {
  return numbers.reduce((most, number) => Math.max(most, number), -Infinity);
}

function smallest(numbers) {
  return -largest(numbers.map((number) => -number));
}

function signOf(number) {
  return number < 0 ? "minus" : "plus";
}

function words(key) {
  return key.replaceAll("_", " ").replace(/\b(f1|uas|aic|bic)\b/, (name) => name.toUpperCase());
}

function weightName(weight) {
  return weight.part ? `${weight.feature} · ${weight.part}` : weight.feature;
}

// A column is {title, cell, number}: cell(row) gives its content, and number aligns it right.
function table(columns, rows, rowClass = () => "") {
  const shown = columns.filter(Boolean);
  const align = (column) => ({ class: column.number ? "number" : "" });
  const line = (row) => shown.map((column) => html("td", align(column), column.cell(row)));
  return html("table", {},
    html("thead", {}, html("tr", {}, shown.map((column) => html("th", align(column), column.title)))),
    html("tbody", {}, rows.map((row) => html("tr", { class: rowClass(row) }, line(row)))));
}

function figure(title, ...children) {
  return html("div", {}, html("h3", { title }, title), children);
}

function caption(...children) {
  return html("div", { class: "soft small" }, children);
}

// Adds a section to the page and to its contents.
function panel({ title, about, approximate }, ...children) {
  const panels = document.getElementById("panels");
  const id = `panel-${panels.children.length + 1}`;
  document.getElementById("contents").append(html("a", { href: `#${id}` }, title));
  panels.append(html("section", { id },
    html("h2", {}, title, Boolean(approximate) && html("span", { class: "badge" }, "approximate")),
    html("p", { class: "soft" }, about),
    children));
}
