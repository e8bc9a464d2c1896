// The points, lines and rings of a plot, with their tooltips.
const FAINT = "73"; // An opacity, after a colour.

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

function tracesOf(study, panel, { view, along }, { places, rows, xs }, font) {
  const axis = view.axes[along];
  const em = font.size;
  const pick = (column) => rows.map((row) => column[row]);

  // Between names, or at a single point, a line is a dash at each.
  function line(values, color, width, dash = "solid") {
    const y = pick(values);
    const isBroken = axis.is_text || y.filter((value) => value !== null).length === 1;
    const marker = { symbol: "line-ew", size: 2 * em, line: { color, width: width * em } };
    return {
      x: xs,
      y,
      mode: isBroken ? "markers" : "lines",
      marker,
      line: { color, width: width * em, dash },
      hoverinfo: "skip",
    };
  }
  function joint(series) {
    const isExact = series.exact && !pick(series.exact.values).includes(null);
    if (isExact) return [line(series.exact.values, series.color, 0.13)];
    return axis.is_text || rows.length < 2 ? [] : [line(series.values, series.color + FAINT, 0.09)];
  }
  function points(series, number) {
    const y = pick(series.values);
    const reach = (ends, sign) => pick(ends).map((end, i) => sign * (end - y[i]));
    // The first is wider, so that it still shows under a part that makes up all of it.
    const size =
      em * (rows.length > 25 ? 0.35 : 0.55) * (!number && panel.series.length > 2 ? 1.5 : 1);
    return {
      name: series.column,
      x: xs,
      y,
      customdata: places,
      hovertext: rows.map((row) => tooltip(view, study, series, row)),
      hoverinfo: "text",
      hoverlabel: {
        bgcolor: "#fff",
        bordercolor: series.color,
        font,
        align: "left",
      },
      mode: "markers",
      marker: {
        symbol: series.symbol,
        color: series.fill,
        size,
        line: { color: series.color, width: 0.1 * em },
      },
      error_y: {
        array: reach(series.high, 1),
        arrayminus: reach(series.low, -1),
        width: 0,
        thickness: 0.1 * em,
        color: series.color,
      },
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
  return [
    ...panel.levels.map((level) => line(level.values, level.color, 0.1, level.dash)),
    ...panel.series.flatMap(joint),
    ...panel.series.map(points),
    ...(panel === study.panels[0] ? [rings] : []),
  ];
}
