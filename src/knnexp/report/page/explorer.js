// One state sets the controls, the numbers and the address, so the three cannot disagree.
const stage = byId("stage");
const fullScreen = byId("full-screen");
let state, setters;

function show(next) {
  if (next.view !== state?.view)
    setters = [addControls, addPanels].map((build) => build(next.view, change));
  state = next;
  byId("stray").hidden = !state.stray;
  setters.forEach((set) => set(state));
}

// `edit` gives the parts of the state that are to be different.
function change(edit, isSettled = true) {
  const { view } = state;
  show({ ...state, ...edit(state), stray: false });
  // Back undoes a change of study, and skips the many small moves within one.
  if (state.view !== view) history.pushState(null, "", addressOf(state));
  // Browsers limit how often the address may change, so it waits for the end of a drag.
  else if (isSettled) history.replaceState(null, "", addressOf(state));
}

stage.hidden = false;
byId("controls").onsubmit = (event) => event.preventDefault(); // As Enter on a slider would.
fillStudyMenu();
show(stateOf(location));
for (const arrival of ["popstate", "pageshow"])
  addEventListener(arrival, () => show(stateOf(location)));
new ResizeObserver(() => show(state)).observe(panels);

// A link to a view opens at its plots and numbers. A reload keeps the reader's place.
addEventListener("load", () => {
  const isLink = performance.getEntriesByType("navigation")[0].type === "navigate";
  const namesView = new URLSearchParams(location.search).has("study");
  if (isLink && namesView && ["", "#explore"].includes(location.hash))
    panels.scrollIntoView({ block: "end" });
});

// No script runs once the pages are laid out, so the plots get their size on paper beforehand.
for (const event of ["beforeprint", "afterprint"])
  addEventListener(event, () => {
    stage.classList.toggle("printing", event === "beforeprint");
    show(state);
  });

fullScreen.hidden = !document.fullscreenEnabled;
fullScreen.onclick = () =>
  document.fullscreenElement ? document.exitFullscreen() : stage.requestFullscreen();
stage.onfullscreenchange = () =>
  (fullScreen.textContent = document.fullscreenElement ? "Leave full screen" : "Full screen");
