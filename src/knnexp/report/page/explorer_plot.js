// One panel's plot. Its lengths are in ems, so that it grows with the type.
const FAINT = "73"; // An opacity, after a colour.

function yAxis(panel, rows, zoom) {
  let [low, high] = panel.range, isLog = panel.is_log;
  const columns = panel.series.flatMap((series) => [series.values, series.low, series.high, series.exact?.values ?? []]);
  const shown = columns.flatMap((column) => rows.map((row) => column[row])).filter((y) => y != null && (y > 0 || !isLog));
  if (zoom && shown.length) {
    [low, high] = [Math.min, Math.max].map((pick) => shown.reduce((a, b) => pick(a, b)));
    isLog &&= high > 15 * low;
  }
  if (!isLog) {
    const margin = 0.07 * (high - low || Math.abs(high) || 1);
    return { type: "linear", range: [low || zoom ? low - margin : 0, high + margin], nticks: 9 };
  }
  const [first, last] = [low, high].map(Math.log10), decades = last - first;
  const range = [first - 0.05 * decades, last + 0.05 * decades];
  const dtick = [1, 2, 5, 10, 20, 50, 100, 200].find((step) => decades <= 6 * step);
  if (decades > 2.5) return { type: "log", range, tick0: 0, dtick };
  const tickvals = [0, 1, 2, 3].flatMap((power) => [1, 2, 5].map((digit) => digit * 10 ** (Math.floor(first) + power)));
  return { type: "log", range, tickvals };
}

// Its ticks are the values that were run, as far as their labels have room in so many ems.
function xAxis({ values, texts, is_text }, ems) {
  const x = is_text ? [...values.keys()] : values, last = x.length - 1;
  const isLog = x[0] > 0 && x[last] > 12 * x[0];
  const spots = isLog ? x.map(Math.log10) : x, span = spots[last] - spots[0];
  const margin = is_text ? 0.5 : 0.05 * (span || Math.abs(spots[0]) || 1);
  const halfWidth = (at) => 0.3 * texts[at].length + 0.3;
  const isClear = (a, b) => ((spots[b] - spots[a]) / span) * ems >= halfWidth(a) + halfWidth(b);
  const ticks = [0];
  for (let at = 1; at <= last; at++) {
    if (is_text || at === last || (isClear(ticks.at(-1), at) && isClear(at, last))) ticks.push(at);
  }
  const layout = {
    type: isLog ? "log" : "linear",
    range: [spots[0] - margin, spots[last] + margin],
    tickvals: ticks.map((at) => x[at]),
    ticktext: ticks.map((at) => markup(texts[at])),
    tickangle: is_text ? "auto" : 0,
  };
  return { x, layout, overhang: is_text ? 0 : halfWidth(last) - 0.05 * ems };
}

function coordinatesOf(view, row) {
  return view.axes.map(({ name, label, texts, is_text }, axis) => {
    const short = name.length === 1 ? name : label;
    if (row[axis] === null) return `${short} has no effect`;
    return `${short}${is_text ? ":" : " ="} ${texts[row[axis]]}`;
  });
}

function tooltip(view, study, series, row) {
  const exact = series.exact?.texts[row];
  const lines = [
    series.texts[row],
    ...(exact ? [`exact: ${exact}`] : []),
    ...coordinatesOf(view, study.rows[row]),
    ...(study.best?.rows[row] === row ? ["Best K"] : []),
  ];
  return [`<b>${markup(series.label)}</b>`, ...lines.map(markup)].join("<br>");
}

function drawPlot(plot, study, panel, state, curve) {
  const { view, along, at, zoom } = state, axis = view.axes[along];
  const { fontFamily, fontSize } = getComputedStyle(plot), em = parseFloat(fontSize);
  const { x, layout: xLayout, overhang } = xAxis(axis, (plot.clientWidth / em - 5) / 1.1);
  const places = [...curve.keys()].filter((place) => curve[place] !== undefined);
  const rows = places.map((place) => curve[place]), xs = places.map((place) => x[place]);
  const pick = (column) => rows.map((row) => column[row]);

  // Between names, or at a single point, a line is a dash at each.
  function line(values, color, width, dash = "solid") {
    const y = pick(values), isBroken = axis.is_text || y.filter((value) => value !== null).length === 1;
    const marker = { symbol: "line-ew", size: 2 * em, line: { color, width: width * em } };
    return { x: xs, y, mode: isBroken ? "markers" : "lines", marker, line: { color, width: width * em, dash }, hoverinfo: "skip" };
  }
  function joint(series) {
    const isExact = series.exact && !pick(series.exact.values).includes(null);
    if (isExact) return [line(series.exact.values, series.color, 0.13)];
    return axis.is_text || rows.length < 2 ? [] : [line(series.values, series.color + FAINT, 0.09)];
  }
  function points(series, number) {
    const y = pick(series.values), reach = (ends, sign) => pick(ends).map((end, i) => sign * (end - y[i]));
    // The first is wider, so that it still shows under a part that makes up all of it.
    const size = em * (rows.length > 25 ? 0.35 : 0.55) * (!number && panel.series.length > 2 ? 1.5 : 1);
    return {
      name: series.column,
      x: xs,
      y,
      customdata: places,
      hovertext: rows.map((row) => tooltip(view, study, series, row)),
      hoverinfo: "text",
      hoverlabel: { bgcolor: "#fff", bordercolor: series.color, font: { color: view.ink, family: fontFamily, size: em }, align: "left" },
      mode: "markers",
      marker: { symbol: series.symbol, color: series.fill, size, line: { color: series.color, width: 0.1 * em } },
      error_y: { array: reach(series.high, 1), arrayminus: reach(series.low, -1), width: 0, thickness: 0.1 * em, color: series.color },
      cliponaxis: false,
    };
  }
  const rings = {
    name: "best",
    x: xs,
    y: rows.map((row) => (study.best?.rows[row] === row ? panel.series[0].values[row] : null)),
    mode: "markers",
    marker: { symbol: "circle-open", size: 1.5 * em, color: view.ink, line: { width: 0.1 * em } },
    hoverinfo: "skip",
    cliponaxis: false,
  };
  const traces = [
    ...panel.levels.map((level) => line(level.values, level.color, 0.1, level.dash)),
    ...panel.series.flatMap(joint),
    ...panel.series.map(points),
    ...(panel === study.panels[0] ? [rings] : []),
  ];
  const both = { fixedrange: true, automargin: true, exponentformat: "power", minexponent: 4, gridcolor: "rgba(0, 0, 0, 0.08)" };
  const here = x[at[along]];
  // Say why a curve stops short of the axis's end.
  const unrun = axis.is_text ? [] : x.slice((places.at(-1) ?? -1) + 1);
  const note = { text: "not run", x: 1, y: 0.5, xref: "paper", yref: "paper", showarrow: false, textangle: -90 };
  const shade = { type: "rect", layer: "below", x0: unrun[0], x1: unrun.at(-1), yref: "paper", y0: 0, y1: 1, fillcolor: "#f3f5f7", line: { width: 0.6 * em, color: "#f3f5f7" } };
  const marker = { type: "line", layer: "below", x0: here, x1: here, yref: "paper", y0: 0, y1: 1, line: { width: 0.3 * em, color: "#c4ccd4" } };
  const layout = {
    width: plot.clientWidth,
    height: plot.clientHeight,
    margin: { l: 3 * em, r: Math.max(1, overhang) * em, t: 0.8 * em, b: 3 * em, pad: 0.25 * em },
    font: { family: fontFamily, size: em, color: view.ink },
    showlegend: false,
    hovermode: "closest",
    dragmode: false, // So that a finger on the plot still scrolls the page.
    xaxis: { ...both, ...xLayout, zeroline: false, title: { text: markup(axis.label), standoff: 0.5 * em, font: { size: em } } },
    yaxis: { ...both, ...yAxis(panel, rows, zoom), zerolinecolor: "#999" },
    shapes: unrun.length ? [shade, marker] : [marker],
    annotations: unrun.length ? [note] : [],
  };
  Plotly.react(plot, traces, layout, { displayModeBar: false });
}
