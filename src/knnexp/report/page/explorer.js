// Shows the tables' numbers and computes none. Users' titles only ever become text nodes.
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
const grouped = (number) => number.toLocaleString("en");

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function showView() {
  const view = views[viewMenu.selectedIndex];
  panels.querySelectorAll(".plot").forEach(Plotly.purge);
  [alongMenu, sliders, panels].forEach((element) => element.replaceChildren());

  const axes = view.axes.map(({ name, label: title, cells }) => {
    const values = [...new Set(cells)].sort((a, b) => a - b);
    const label = add(sliders, "label");
    const readout = add(label, "span");
    const slider = add(label, "input", { type: "range", name, min: 0, max: values.length - 1 });
    slider.value = Math.floor((values.length - 1) / 2);
    slider.disabled = values.length === 1;
    if (values.length > 1) add(alongMenu, "option", { textContent: name });
    return { name, title, cells, values, readout, slider, chosen: () => values[slider.value] };
  });
  const boxes = view.panels.map((panel) => {
    const box = add(panels, "div", { className: "panel" });
    add(box, "h3", { textContent: panel.title });
    return { panel, plot: add(box, "div", { className: "plot" }), list: add(box, "ul") };
  });

  function update() {
    for (const axis of axes) {
      axis.readout.textContent = `${axis.name} = ${grouped(axis.chosen())}`;
      axis.slider.setAttribute("aria-valuetext", axis.chosen());
    }
    const along = axes.find((axis) => axis.name === alongMenu.value);
    const rows = [...along.cells.keys()].filter((row) =>
      axes.every((axis) => axis === along || axis.cells[row] === axis.chosen()),
    );
    const here = rows.find((row) => along.cells[row] === along.chosen());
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
    item.append(`${series.label}: ${series.texts[row]}`);
  });
}

function drawPanel(plot, panel, along, rows) {
  const traces = panel.series.map((series, index) => ({
    x: rows.map((row) => along.cells[row]),
    y: rows.map((row) => series.values[row]),
    text: rows.map((row) => `${series.label}: ${series.texts[row]}`),
    error_y: {
      array: rows.map((row) => series.above[row]),
      arrayminus: rows.map((row) => series.below[row]),
      width: 0,
    },
    mode: series.is_simulated ? "lines+markers" : "lines",
    line: { color: look(index).color, width: 1.5, dash: series.is_simulated ? "solid" : "dash" },
    marker: { symbol: look(index).symbol, size: 7 },
    hoverinfo: "text",
    cliponaxis: false,
  }));
  // One scale for the whole grid, so that a change shows as a change.
  const top = panel.series
    .flatMap((series) => series.values.map((value, row) => value + series.above[row]))
    .reduce((a, b) => Math.max(a, b));
  const { values } = along;
  const ticks = values.filter((_, index) => index % Math.ceil(values.length / 6) === 0);
  const at = along.chosen();
  const layout = {
    margin: { l: 40, r: 16, t: 8, b: 48 },
    font: { family: getComputedStyle(plot).fontFamily, size: 12 },
    showlegend: false,
    xaxis: {
      title: { text: along.title, standoff: 6 },
      type: values.at(-1) > 12 * values[0] ? "log" : "linear",
      tickvals: ticks,
      ticktext: ticks.map(grouped),
      fixedrange: true,
    },
    yaxis: { range: [0, 1.08 * top || 1], fixedrange: true, automargin: true },
    shapes: [{ type: "line", x0: at, x1: at, yref: "paper", y0: 0, y1: 1, line: { width: 1 } }],
  };
  Plotly.react(plot, traces, layout, { displayModeBar: false, responsive: true });
}

views.forEach((view) => add(viewMenu, "option", { textContent: view.title }));
viewMenu.onchange = showView;
showView();
