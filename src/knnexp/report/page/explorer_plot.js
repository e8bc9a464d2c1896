// One panel's plot. Its lengths are in ems, so that it grows with the type.
const AXIS = {
  fixedrange: true,
  automargin: true,
  exponentformat: "power",
  minexponent: 4,
  separatethousands: true,
  gridcolor: "rgba(0, 0, 0, 0.08)",
};
const NOT_RUN = { text: "not run", x: 1, y: 0.5, xref: "paper", yref: "paper", showarrow: false };

function upright(x0, x1, color, width) {
  const tall = { yref: "paper", y0: 0, y1: 1, layer: "below" };
  return {
    type: x0 === x1 ? "line" : "rect",
    x0,
    x1,
    ...tall,
    fillcolor: color,
    line: { color, width },
  };
}

function drawPlot(plot, study, panel, state, curve) {
  const { view, along, at, zoom } = state;
  const axis = partInView(view.axes[along], at[along]);
  const isPart = axis !== view.axes[along];
  const { fontFamily, fontSize } = getComputedStyle(plot);
  const em = parseFloat(fontSize);
  const font = { family: fontFamily, size: em, color: view.ink };
  const { x, layout: xLayout, overhang } = xAxis(axis, (plot.clientWidth / em - 5) / 1.1);
  const places = [...x.keys()].filter((place) => curve[place] !== undefined);
  const rows = places.map((place) => curve[place]);
  const xs = places.map((place) => x[place]);

  const here = upright(x[at[along]], x[at[along]], "#c4ccd4", 0.3 * em);
  // Say why a curve stops short of the axis's end.
  const unrun = axis.is_text ? [] : x.slice((places.at(-1) ?? -1) + 1);
  const shade = upright(unrun[0], unrun.at(-1), "#f3f5f7", 0.6 * em);
  const title = { text: markup(axis.label), standoff: 0.5 * em, font };
  const layout = {
    width: plot.clientWidth,
    height: plot.clientHeight,
    margin: { l: 3 * em, r: Math.max(1, overhang) * em, t: 0.8 * em, b: 3 * em, pad: 0.25 * em },
    font,
    showlegend: false,
    hovermode: "closest",
    dragmode: false, // So that a finger on the plot still scrolls the page.
    xaxis: { ...AXIS, ...xLayout, zeroline: false, title },
    yaxis: { ...AXIS, ...yAxis(panel, rows, zoom || isPart), zerolinecolor: "#999" },
    shapes: unrun.length ? [shade, here] : [here],
    annotations: unrun.length ? [{ ...NOT_RUN, textangle: -90 }] : [],
  };
  const traces = tracesOf(study, panel, state, { places, rows, xs }, font);
  Plotly.react(plot, traces, layout, { displayModeBar: false });
}
