// The studio's page: it joins the forms, the floor plan, the view and the list of takes.
import { setUpBar } from "page/bar.js";
import { offerCharacters, setUpCharacter, setUpClip, setUpScene } from "page/files.js";
import { Form } from "page/form.js";
import { run } from "page/jobs.js";
import { TakeList } from "page/list.js";
import { complain, say } from "page/messages.js";
import { Plan } from "page/plan.js";
import { setUpPrompts } from "page/prompts.js";
import { Viewer } from "page/viewer.js";
import { isTaken } from "player/keys.js";

const find = (selector) => document.querySelector(selector);
const forms = { text: new Form(find("#text")), clip: new Form(find("#clip")) };
const viewer = new Viewer();
const list = new TakeList(find("#takes"), viewer);
const plan = new Plan(find("#plan"), find("#toggle-plan"), viewer);
const listMotions = setUpClip(forms.clip, viewer);
let lastInput = null;

document.title = "PhysDiff studio";
setUpPrompts(forms.text);
setUpBar(viewer, list, { reuse, redo });
for (const form of Object.values(forms)) {
  setUpCharacter(form, viewer);
  setUpScene(form, plan);
  plan.watch(form);
  list.addEventListener("change", () => offerCharacters(form, list.takes.map((take) => take.character)));
  form.root.onsubmit = (event) => {
    event.preventDefault();
    make(form, event.submitter.value);
  };
}
for (const tab of document.querySelectorAll("button[data-tab]")) tab.onclick = () => openTab(tab.dataset.tab);
for (const button of document.querySelectorAll("[data-close]")) button.onclick = () => button.closest("dialog").close();

viewer.onPick = async (id) => {
  await list.send("star", { id, starred: "on" });
  await viewer.show([id]).catch(complain);
  viewer.focus();
};
addEventListener("input", (event) => (lastInput = event));
addEventListener("keydown", (event) => {
  const isPlain = !(event.altKey || event.ctrlKey || event.metaKey);
  if (isPlain && /^[1-4]$/.test(event.key) && !isTaken(event)) document.querySelectorAll(".pick")[event.key - 1]?.click();
  if (event.key === "Escape" && !event.target.closest("dialog")) find("#working").hidden ? viewer.focus() : find("#cancel").click();
});

await resume();
addEventListener("pagehide", () => {
  const state = { text: forms.text.values, clip: forms.clip.values, tab: document.body.dataset.form };
  sessionStorage.setItem(location.pathname, JSON.stringify({ ...state, ids: viewer.takes.map(({ id }) => id), compared: viewer.compared }));
});

function openTab(name) {
  if (forms[name]) plan.use(forms[(document.body.dataset.form = name)]);
  document.body.dataset.tab = name;
  for (const tab of document.querySelectorAll("button[data-tab]")) tab.ariaPressed = tab.dataset.tab === name;
}

async function make(form, route) {
  const inputBefore = lastInput;
  form.clearProblem();
  const made = await run(route, form.values).catch((error) => {
    openTab(form.root.id);
    form.showProblem(error);
  });
  if (!made) return;
  const isLeftAlone = lastInput === inputBefore; // someone who has gone on working is not interrupted
  if (isLeftAlone) plan.close();
  await Promise.all([list.send("takes"), viewer.show(made.ids).then(() => made.note && say(made.note), complain)]);
  if (lastInput === inputBefore) viewer.focus();
}

function fillIn(name, values) {
  forms[name].values = values;
  if (name === "clip") listMotions();
}

function reuse({ form, settings, seed }, changes = {}) {
  fillIn(form, { ...settings, seed, ...changes });
  openTab(form);
}

function redo(take, changes) {
  reuse(take, changes);
  forms[take.form].root.querySelector(".primary").click();
}

/** After a reload, all is as it was. After a restart, the newest take is on show, with what was typed for it. */
async function resume() {
  const saved = JSON.parse(sessionStorage.getItem(location.pathname));
  for (const name in forms) fillIn(name, saved?.[name] ?? {});
  openTab(saved?.tab ?? "text");
  if (!saved) forms.text.rows.prompts.focus(0);
  const inputBefore = lastInput;
  await list.send("takes");
  const kept = list.takes.map(({ id }) => id);
  const ids = saved ? saved.ids.filter((id) => kept.includes(id)) : kept.slice(0, 1);
  if (!ids.length) return;
  await viewer.show(ids, saved?.compared).catch(complain);
  if (lastInput !== inputBefore || !viewer.take) return;
  if (!saved) reuse(viewer.take, { seed: viewer.take.settings.seed });
  viewer.focus();
}
