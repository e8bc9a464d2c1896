// The controls only show the state, and ask `change` for another.
const [viewMenu, alongMenu, shownMenu, zoomBox, sliders] = [
  "view",
  "along",
  "shown",
  "zoom",
  "sliders",
].map(byId);

function fillStudyMenu() {
  const groups = {};
  for (const { group, name, title } of views) {
    groups[group] ??= add(viewMenu, "optgroup", { label: group });
    add(groups[group], "option", { value: name, textContent: title });
  }
}

// A slider for numbers, a menu for names, and just the words for an axis with one value.
function addControl(axis, move) {
  const { name, texts, label, is_text } = axis;
  const id = `axis-${name}`;
  const last = texts.length - 1;
  const box = add(sliders, "div", { className: last ? "axis" : "axis fixed" });
  const readout = add(box, "label", { htmlFor: id });
  const control = add(box, is_text ? "select" : "input", { id, name, hidden: !last });
  if (is_text)
    texts.forEach((textContent, value) => add(control, "option", { textContent, value }));
  else Object.assign(control, { type: "range", min: 0, max: last });
  control.setAttribute("aria-label", label);
  control.oninput = () => move(Number(control.value), false);
  control.onchange = () => move(Number(control.value));
  // A thumb cannot hit each of many values on a slider. The keyboard has its arrows.
  const steppers = (is_text || !last ? [] : [-1, 1]).map((step) => {
    const [textContent, className] = step < 0 ? ["−", "lower"] : ["+", "raise"];
    const button = add(box, "button", { type: "button", textContent, className, tabIndex: -1 });
    button.setAttribute("aria-label", `${label}: ${className}`);
    button.onclick = () => move(Number(control.value) + step);
    return button;
  });
  return (place, isIdle) => {
    const value = !is_text ? ` = ${texts[place]}` : last ? "" : `: ${texts[place]}`;
    readout.replaceChildren();
    write(readout, label + value + (isIdle ? " (no effect)" : ""));
    control.value = place;
    control.setAttribute("aria-valuetext", texts[place]);
    steppers.forEach((button, side) => (button.disabled = place === side * last));
  };
}

// Returns the function that sets them to a state.
function addControls(view, change) {
  [alongMenu, shownMenu, sliders].forEach((element) => element.replaceChildren());
  const varied = view.axes.filter((axis) => axis.values.length > 1);
  for (const { name, label } of varied)
    add(alongMenu, "option", { value: name, textContent: label });
  alongMenu.parentNode.hidden = varied.length < 2;
  const titles = view.studies.flatMap((study) =>
    study.panels.map((panel) => titleOf(study, panel)),
  );
  titles.forEach((title, value) =>
    add(shownMenu, "option", { value, textContent: `${value + 1} of ${titles.length}: ${title}` }),
  );
  shownMenu.parentNode.hidden = titles.length < 2;

  viewMenu.onchange = () => change(() => startOf(views.find((one) => one.name === viewMenu.value)));
  alongMenu.onchange = () => change(() => ({ along: namesOf(view.axes).indexOf(alongMenu.value) }));
  shownMenu.onchange = () => change(() => ({ shown: shownMenu.selectedIndex }));
  zoomBox.onchange = () => change(() => ({ zoom: zoomBox.checked }));
  const setters = view.axes.map((axis, number) =>
    addControl(axis, (place, isSettled) =>
      change(({ at }) => ({ at: moved(at, number, place) }), isSettled),
    ),
  );

  return ({ along, at, zoom, shown }) => {
    viewMenu.value = view.name;
    alongMenu.value = view.axes[along].name;
    shownMenu.value = shown;
    zoomBox.checked = zoom;
    const row = view.studies[0].rows.find((one) => fits(one, at));
    setters.forEach((set, axis) => set(at[axis], row?.[axis] === null));
  };
}
