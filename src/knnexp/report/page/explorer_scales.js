// A plot's two axes, as Plotly takes them. plotting/scales.py decides which are logarithmic.
function yAxis(panel, rows, zoom) {
  let [low, high] = panel.range;
  let isLog = panel.is_log;
  const columns = panel.series.flatMap((series) => [
    series.values,
    series.low,
    series.high,
    series.exact?.values ?? [],
  ]);
  const shown = columns
    .flatMap((column) => rows.map((row) => column[row]))
    .filter((y) => y != null && (y > 0 || !isLog));
  if (zoom && shown.length) {
    [low, high] = [Math.min, Math.max].map((pick) => shown.reduce((a, b) => pick(a, b)));
    isLog &&= high > panel.least_log_ratio * low;
  }
  if (!isLog) {
    const margin = 0.07 * (high - low || Math.abs(high) || 1);
    return { type: "linear", range: [low || zoom ? low - margin : 0, high + margin], nticks: 9 };
  }
  const [first, last] = [low, high].map(Math.log10);
  const decades = last - first;
  const range = [first - 0.05 * decades, last + 0.05 * decades];
  const dtick = [1, 2, 5, 10, 20, 50, 100, 200].find((step) => decades <= 6 * step);
  if (decades > 2.5) return { type: "log", range, tick0: 0, dtick };
  const tickvals = [0, 1, 2, 3].flatMap((power) =>
    [1, 2, 5].map((digit) => digit * 10 ** (Math.floor(first) + power)),
  );
  return { type: "log", range, tickvals };
}

// If most of an axis's values crowd into its first twentieth, a cell among them shows only those.
function partInView(axis, place) {
  const { values, texts, label, is_log } = axis;
  const share = (value) => Math.log(value / values[0]) / Math.log(values.at(-1) / values[0]);
  const crowd = is_log ? values.filter((value) => share(value) < 1 / 20) : [];
  if (crowd.length <= values.length / 2 || place >= crowd.length) return axis;
  return { ...axis, values: crowd, label: `${label} (goes on to ${texts.at(-1)})` };
}

// The ticks are the values that were run. Some are left out if the width, in ems, is too small.
function xAxis({ values, texts, is_text, is_log: isLog }, ems) {
  const x = is_text ? [...values.keys()] : values;
  const last = x.length - 1;
  const spots = isLog ? x.map(Math.log10) : x;
  const span = spots[last] - spots[0];
  const margin = is_text ? 0.5 : 0.05 * (span || Math.abs(spots[0]) || 1);
  const halfWidth = (at) => 0.3 * texts[at].length + 0.3;
  const isClear = (a, b) => ((spots[b] - spots[a]) / span) * ems >= halfWidth(a) + halfWidth(b);
  const isRound = (at) => last < 30 || Number(x[at].toPrecision(1)) === x[at];
  const ticks = [0];
  for (let at = 1; at <= last; at++) {
    const hasRoom = isClear(ticks.at(-1), at) && isClear(at, last);
    if (is_text || at === last || (isRound(at) && hasRoom)) ticks.push(at);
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
