// A state is { view, along, at, zoom, shown }. `along` numbers the axis that runs along x, and `at`
// has a place on each axis. So has a study's row, where null is an axis that has no effect.
const views = JSON.parse(byId("views").textContent);

const fits = (row, at, free) => row.every((place, axis) => axis === free || [null, at[axis]].includes(place));

// For each place on the x axis, the number of the study's row, if that cell was run.
function curveOf(study, { view, along, at }) {
  const curve = view.axes[along].values.map(() => undefined);
  study.rows.forEach((row, number) => {
    if (!fits(row, at, along)) return;
    if (row[along] === null) curve.fill(number);
    else curve[row[along]] = number;
  });
  return curve;
}

const moved = (at, axis, place) => at.map((old, other) => (other === axis ? place : old));
const placesOf = (row, at) => row.map((place, axis) => place ?? at[axis]);

function nearestRun(study, at) {
  const steps = (row) => row.reduce((sum, place, axis) => sum + Math.abs((place ?? at[axis]) - at[axis]), 0);
  return placesOf(study.rows.reduce((best, row) => (steps(row) < steps(best) ? row : best)), at);
}

function startOf(view) {
  const along = view.axes.findIndex((axis) => axis.name === view.along);
  const at = nearestRun(view.studies[0], view.axes.map((axis) => axis.start));
  return { view, along, at, zoom: false, shown: 0 };
}

// The state lives in the address's query, which a link to an #anchor of the page leaves as it is.
const KEYS = ["study", "against", "zoom", "plot", ...views.flatMap((view) => view.axes.map((axis) => axis.name))];

function addressOf({ view, along, at, zoom, shown }) {
  const address = new URL(location), query = address.searchParams;
  KEYS.forEach((key) => query.delete(key));
  query.set("study", view.name);
  query.set("against", view.axes[along].name);
  view.axes.forEach((axis, number) => query.set(axis.name, axis.keys[at[number]]));
  if (zoom) query.set("zoom", "in");
  if (shown) query.set("plot", shown + 1);
  address.hash = "explore";
  return address;
}

// A link from another run may name what this one lacks. The state is then `stray`.
function stateOf(address) {
  const query = new URL(address).searchParams;
  let stray = false;
  function place(key, choices, usual) {
    const found = query.has(key) ? choices.indexOf(query.get(key)) : usual;
    stray ||= found < 0;
    return found < 0 ? usual : found;
  }
  const view = views[place("study", views.map((one) => one.name), 0)];
  const start = startOf(view), panels = view.studies.flatMap((study) => study.panels);
  return {
    view,
    along: place("against", view.axes.map((axis) => axis.name), start.along),
    at: view.axes.map((axis, number) => place(axis.name, axis.keys, start.at[number])),
    zoom: query.has("zoom"),
    shown: place("plot", panels.map((_, number) => `${number + 1}`), 0),
    stray,
  };
}
