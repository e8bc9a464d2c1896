// Shows the tables' numbers and computes none. Users' text only ever becomes text nodes.
// An empty cell is null: on an axis, that axis has no effect in the row.
const views = JSON.parse(document.getElementById("views").textContent);
const [viewMenu, alongMenu, sliders, panels] = ["view", "along", "sliders", "panels"].map(
  (id) => document.getElementById(id),
);
const LOOKS = [
  { color: "#0072b2", symbol: "circle", key: "●" },
  { color: "#595959", symbol: "square", key: "■" },
  { color: "#d55e00", symbol: "triangle-up", key: "▲" },
  { color: "#009e73", symbol: "diamond", key: "◆" },
];
const look = (index) => LOOKS[index % LOOKS.length];
// Plotly reads tags in its labels.
const literal = (text) => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// A slider for numbers, and a menu for names. Its value is a place in `axis.values`.
function addControl(axis) {
  const { name, texts } = axis;
  const label = add(sliders, "label");
  const readout = add(label, "span");
  const control = axis.is_text
    ? add(label, "select", { name })
    : add(label, "input", { type: "range", name, min: 0, max: texts.length - 1 });
  if (axis.is_text) texts.forEach((textContent, value) => add(control, "option", { textContent, value }));
  control.value = axis.start;
  control.disabled = texts.length === 1;
  if (texts.length > 1) add(alongMenu, "option", { textContent: name });
  const chosen = () => Number(control.value);
  return { ...axis, readout, control, chosen, fits: (row, at) => [null, at].includes(axis.cells[row]) };
}

function showView() {
  const view = views[viewMenu.selectedIndex];
  panels.querySelectorAll(".plot").forEach(Plotly.purge);
  [alongMenu, sliders, panels].forEach((element) => element.replaceChildren());

  const axes = view.axes.map(addControl);
  const boxes = view.panels.map((panel) => {
    const box = add(panels, "div", { className: "panel" });
    add(box, "h3", { textContent: panel.title });
    return { panel, plot: add(box, "div", { className: "plot" }), list: add(box, "ul") };
  });

  function update() {
    const along = axes.find((axis) => axis.name === alongMenu.value);
    const candidates = [...along.cells.keys()].filter((row) =>
      axes.every((axis) => axis === along || axis.fits(row, axis.chosen())),
    );
    // For each value along the x axis, its row if that cell was run.
    const rows = along.values.map((_, at) => candidates.find((row) => along.fits(row, at)));
    const here = rows[along.chosen()];
    for (const axis of axes) {
      const text = axis.texts[axis.chosen()];
      const idle = axis.cells[here] === null ? " (no effect)" : "";
      axis.readout.textContent = axis.name + (axis.is_text ? "" : ` = ${text}`) + idle;
      axis.control.setAttribute("aria-valuetext", text);
    }
    for (const { panel, plot, list } of boxes) {
      drawPanel(plot, panel, along, rows);
      listValues(list, panel, here);
    }
  }
  sliders.oninput = alongMenu.onchange = update;
  update();
}

function listValues(list, panel, row) {
  list.replaceChildren();
  if (row === undefined) return add(list, "li", { textContent: "This cell was not run." });
  panel.series.forEach((series, index) => {
    const item = add(list, "li");
    add(item, "span", { textContent: look(index).key, style: `color: ${look(index).color}` });
    item.append(`${series.label}: ${series.texts[row] || "no value"}`);
  });
}

// For a log axis of very many decades, ticks at round powers of ten.
function roundPowers(low, high) {
  const decades = Math.log10(high) - Math.log10(low);
  if (decades <= 9) return undefined;
  return { tick0: 0, dtick: [2, 5, 10, 20, 50, 100].find((step) => decades <= 5 * step) };
}

// One scale for the whole grid, so that a change shows as a change.
function scaleOf(panel) {
  const [low, high] = panel.range;
  if (panel.is_log) {
    const range = [Math.log10(low) - 0.1, Math.log10(high) + 0.1];
    return { type: "log", range, ...roundPowers(low, high) };
  }
  return { range: [1.08 * low, 1.08 * high || (low ? -0.08 * low : 1)] };
}

function drawPanel(plot, panel, along, rows) {
  const { values, texts, is_text } = along;
  const x = is_text ? [...values.keys()] : values;
  const pick = (column) => rows.map((row) => column[row] ?? null);
  const traces = panel.series.map((series, index) => ({
    x,
    y: pick(series.values),
    text: pick(series.texts).map((text) => literal(`${series.label}: ${text}`)),
    error_y: { array: pick(series.above), arrayminus: pick(series.below), width: 0 },
    mode: !series.is_simulated ? "lines" : is_text ? "markers" : "lines+markers",
    line: { color: look(index).color, width: 1.5, dash: series.is_simulated ? "solid" : "dash" },
    marker: { symbol: look(index).symbol, color: look(index).color, size: 7 },
    hoverinfo: "text",
    cliponaxis: false,
  }));
  const isTick = (_, index) => is_text || index % Math.ceil(x.length / 6) === 0;
  const isLog = x[0] > 0 && x.at(-1) > 12 * x[0];
  const ticks = (isLog && roundPowers(x[0], x.at(-1))) || {
    tickvals: x.filter(isTick),
    ticktext: texts.filter(isTick).map(literal),
  };
  const at = x[along.chosen()];
  const layout = {
    margin: { l: 40, r: 16, t: 8, b: 48 },
    font: { family: getComputedStyle(plot).fontFamily, size: 12 },
    showlegend: false,
    xaxis: {
      title: { text: along.label, standoff: 6 },
      type: isLog ? "log" : "linear",
      range: is_text ? [-0.5, x.length - 0.5] : undefined,
      ...ticks,
      exponentformat: "power",
      zeroline: false,
      fixedrange: true,
      automargin: true,
    },
    yaxis: { ...scaleOf(panel), exponentformat: "power", fixedrange: true, automargin: true },
    shapes: [{ type: "line", x0: at, x1: at, yref: "paper", y0: 0, y1: 1, line: { width: 1 } }],
  };
  Plotly.react(plot, traces, layout, { displayModeBar: false, responsive: true });
}

views.forEach((view) => add(viewMenu, "option", { textContent: view.title }));
viewMenu.onchange = showView;
showView();
