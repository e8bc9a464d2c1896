// A state is { view, along, at, zoom, shown }. `along` numbers the axis that runs along x, and `at`
// has a place on each axis. So has a study's row, where null is an axis that has no effect.
const views = JSON.parse(byId("views").textContent);

const namesOf = (items) => items.map((item) => item.name);
const fits = (row, at, free) =>
  row.every((place, axis) => axis === free || [null, at[axis]].includes(place));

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
  const steps = (row) =>
    row.reduce((sum, place, axis) => sum + Math.abs((place ?? at[axis]) - at[axis]), 0);
  const nearest = study.rows.reduce((best, row) => (steps(row) < steps(best) ? row : best));
  return placesOf(nearest, at);
}

function startOf(view) {
  const along = namesOf(view.axes).indexOf(view.along);
  const middle = view.axes.map((axis) => axis.start);
  const at = nearestRun(view.studies[0], middle);
  return { view, along, at, zoom: false, shown: 0 };
}

// The state lives in the address's query, which a link to an #anchor of the page leaves as it is.
const KEYS = ["study", "against", "zoom", "plot", ...namesOf(views.flatMap((view) => view.axes))];

function addressOf({ view, along, at, zoom, shown }) {
  const address = new URL(location);
  const query = address.searchParams;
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
  const view = views[place("study", namesOf(views), 0)];
  const start = startOf(view);
  const plots = view.studies.flatMap((study) => study.panels).map((_, number) => `${number + 1}`);
  return {
    view,
    along: place("against", namesOf(view.axes), start.along),
    at: view.axes.map((axis, number) => place(axis.name, axis.keys, start.at[number])),
    zoom: query.has("zoom"),
    shown: place("plot", plots, 0),
    stray,
  };
}
