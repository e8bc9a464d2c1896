// Each plot with the numbers of the chosen cell. They come from the tables; none is computed here.
const [panels, unplotted] = ["panels", "unplotted"].map(byId);
const titleOf = ({ task }, { title }) =>
  task ? `${task}: ${title[0].toLowerCase()}${title.slice(1)}` : title;

function listValue(list, { column, label, texts, strays, exact, color, sign, dash }, row) {
  if (!texts[row] && !sign) return;
  const item = add(list, "li");
  if (column) item.dataset.column = column;
  if (color) {
    const key = add(item, "span", { className: `key ${dash ?? ""}`, textContent: sign ?? "" });
    Object.assign(key, { ariaHidden: "true", style: `color: ${color}` });
  }
  const words = write(add(item, "span"), `${label}: `);
  add(words, "span", { className: "value", textContent: texts[row] || "no value" });
  const remark = (className, textContent) => {
    words.append(" ");
    add(words, "span", { className, textContent });
  };
  if (strays?.includes(row)) remark("remark", "about 0 (negative by chance)");
  if (exact?.texts[row]) remark("exact", `exact ${exact.texts[row]}`);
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

// An invisible readout at its longest. It holds the room, so that the plots keep their height.
function addRoom(box, study, panel) {
  const room = add(box, "div", { className: "room" });
  const list = add(room, "ul");
  for (const line of [...panel.series, ...panel.levels]) {
    const length = (row) => line.texts[row].length + (line.exact?.texts[row].length ?? 0);
    const rows = line.strays.length ? line.strays : [...line.texts.keys()];
    const longest = rows.reduce((a, b) => (length(b) > length(a) ? b : a));
    listValue(list, { ...line, column: "" }, longest);
  }
  if (study.best && panel === study.panels[0])
    add(room, "button", { textContent: `◯ Best K = 1,001 (the largest run), by ${study.best.by}` });
}

// Returns the function that shows a state in it.
function addPanel(study, panel, change) {
  const box = add(panels, "div", { className: "panel" });
  box.dataset.study = study.name;
  write(add(box, "h3"), titleOf(study, panel));
  const plot = add(box, "div", { className: "plot", ariaHidden: "true" });
  const below = add(box, "div", { className: "readout" });
  const list = add(below, "ul", { ariaLive: "polite", tabIndex: -1 });
  const jump = add(below, "button", { type: "button" });
  const words = add(jump, "span");
  addRoom(box, study, panel);

  function offer(text, at) {
    words.replaceChildren();
    write(words, text);
    jump.onclick = () => {
      change(() => ({ at }));
      if (jump.hidden) list.focus();
    };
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
    // Hiding it even for a moment would take the keyboard's focus away.
    jump.hidden = row !== undefined && best === null;
    if (row === undefined) {
      write(add(add(list, "li"), "span"), whyEmpty(study, state));
      offer("Go to the nearest cell", nearestRun(study, at));
    } else [...panel.series, ...panel.levels].forEach((line) => listValue(list, line, row));
    if (best !== null) offer(bestInWords(study, state, best), placesOf(study.rows[best], at));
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
