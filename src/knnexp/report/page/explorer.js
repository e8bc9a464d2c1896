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
  show({ ...state, ...edit(state), stray: false });
  // Browsers limit how often the address may change, so it waits for the end of a drag.
  if (isSettled) history.replaceState(history.state, "", addressOf(state));
}

stage.hidden = false;
byId("controls").onsubmit = (event) => event.preventDefault(); // As Enter on a slider would.
fillStudyMenu();
show(stateOf(location));
for (const arrival of ["popstate", "pageshow"])
  addEventListener(arrival, () => show(stateOf(location)));
new ResizeObserver(() => show(state)).observe(panels);

fullScreen.hidden = !document.fullscreenEnabled;
fullScreen.onclick = () =>
  document.fullscreenElement ? document.exitFullscreen() : stage.requestFullscreen();
stage.onfullscreenchange = () =>
  (fullScreen.textContent = document.fullscreenElement ? "Leave full screen" : "Full screen");
