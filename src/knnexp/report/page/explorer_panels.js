// Each plot with the numbers of the chosen cell. They come from the tables; none is computed here.
const [panels, unplotted] = ["panels", "unplotted"].map(byId);
const titleOf = ({ task }, { title }) =>
  task ? `${task}: ${title[0].toLowerCase()}${title.slice(1)}` : title;

function listValue(list, { column, label, texts, exact, color, sign, dash }, row) {
  if (!texts[row] && !sign) return;
  const item = add(list, "li");
  item.dataset.column = column;
  if (color) {
    const key = add(item, "span", { className: `key ${dash ?? ""}`, textContent: sign ?? "" });
    Object.assign(key, { ariaHidden: "true", style: `color: ${color}` });
  }
  const words = write(add(item, "span"), `${label}: `);
  add(words, "span", { className: "value", textContent: texts[row] || "no value" });
  if (!exact?.texts[row]) return;
  words.append(" ");
  add(words, "span", { className: "exact", textContent: `exact ${exact.texts[row]}` });
}

function whyEmpty(study, { view, at }) {
  const lacking = view.axes.findIndex(
    (_, axis) => !study.rows.some((row) => [null, at[axis]].includes(row[axis])),
  );
  if (lacking < 0) return "This cell was not run.";
  return `This study was not run at ${coordinatesOf(view, at)[lacking]}.`;
}

function bestInWords(study, state, best) {
  const along = namesOf(state.view.axes).indexOf("K");
  const tried = curveOf(study, { ...state, along }).filter((row) => row !== undefined);
  const k = state.view.axes[along].texts[study.rows[best][along]];
  return `◯ Best K = ${k}${best === tried.at(-1) ? " (the largest run)" : ""}, by ${study.best.by}`;
}

// Returns the function that shows a state in it.
function addPanel(study, panel, change) {
  const box = add(panels, "div", { className: "panel" });
  box.dataset.study = study.name;
  write(add(box, "h3"), titleOf(study, panel));
  const plot = add(box, "div", { className: "plot", ariaHidden: "true" });
  const below = add(box, "div", { className: "readout" });
  const list = add(below, "ul", { ariaLive: "polite" });
  // It stays in place, so that it keeps the keyboard's focus.
  const jump = add(below, "button", { type: "button" });

  function offer(text, at) {
    jump.replaceChildren();
    write(add(jump, "span"), text).parentNode.hidden = false;
    jump.onclick = () => change(() => ({ at }));
  }
  const goTo = ({ points }) =>
    change(({ along, at }) => ({ at: moved(at, along, points[0].customdata) }));

  return (state, isShown) => {
    const { view, along, at } = state;
    const curve = curveOf(study, state);
    const row = curve[at[along]];
    const best = panel === study.panels[0] ? (study.best?.rows[row] ?? null) : null;
    box.classList.toggle("shown", isShown);
    list.replaceChildren();
    jump.hidden = true;
    if (row === undefined) {
      write(add(add(list, "li"), "span"), whyEmpty(study, state));
      offer("Go to the nearest cell", nearestRun(study, at));
    } else [...panel.series, ...panel.levels].forEach((line) => listValue(list, line, row));
    if (best !== null) {
      offer(bestInWords(study, state, best), placesOf(study.rows[best], at));
    }
    if (!plot.clientWidth) return;
    const isNew = !plot.data;
    drawPlot(plot, study, panel, state, curve);
    if (isNew) plot.on("plotly_click", goTo);
  };
}

function addPanels(view, change) {
  panels.querySelectorAll(".plot").forEach((plot) => Plotly.purge(plot));
  [panels, byId("about"), byId("terms")].forEach((element) => element.replaceChildren());
  write(byId("about"), view.studies.map((study) => study.about).join(" "));
  for (const [term, meaning] of view.terms) {
    write(add(byId("terms"), "dt"), term);
    write(add(byId("terms"), "dd"), meaning);
  }
  const shows = view.studies.flatMap((study) =>
    study.panels.map((panel) => addPanel(study, panel, change)),
  );

  return (state) => {
    shows.forEach((show, number) => show(state, number === state.shown));
    unplotted.replaceChildren();
    for (const study of view.studies) {
      const row = study.rows.findIndex((one) => fits(one, state.at));
      if (row < 0) continue;
      const list = add(unplotted, "ul");
      list.dataset.study = study.name;
      if (study.task) add(add(list, "li"), "b", { textContent: study.task });
      study.unplotted.forEach((line) => listValue(list, line, row));
    }
  };
}
