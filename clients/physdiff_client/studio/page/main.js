// The studio's page: forms that start a job, its progress, and the player for its result.
import { LOST, events } from "page/api.js";
import { Downloads } from "page/downloads.js";
import { setUpSteps } from "page/steps.js";
import { Player } from "player/player.js";

const find = (selector) => document.querySelector(selector);
const setup = JSON.parse(find("#data").textContent);
const downloads = new Downloads(find("#download"), setup.units);
let player;

document.title = "PhysDiff studio";
find("#readable").textContent = setup.readable.join(", ");
find("#file").accept = setup.readable.join();
setUpSteps(find("#steps"), find("#add-step"), find("#step"));

const tabs = document.querySelectorAll(".tabs button");
for (const tab of tabs) {
  tab.onclick = () => {
    for (const each of tabs) {
      each.ariaPressed = each === tab;
      find(`#${each.dataset.form}`).hidden = each !== tab;
    }
  };
}

// What was typed for one clip must not be applied to the next.
let chosenBefore = false;
find("#file").onchange = () => {
  if (chosenBefore) for (const field of document.querySelectorAll("#clean [name]")) field.value = "";
  chosenBefore = true;
};

onSubmit("#generate", (fields, signal) => events("generate", fields, signal));
onSubmit("#clean", async function* (fields, signal) {
  const [file] = find("#file").files;
  if (file.size > setup.maxUploadBytes) throw new Error(`${file.name}: ${setup.tooLarge}`);
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error(`${file.name}: has changed or moved since it was chosen; choose it again`);
  });
  fields.set("name", file.name);
  yield* events(`clean?${fields}`, new Blob([bytes]), signal);
});

function onSubmit(selector, start) {
  find(selector).onsubmit = async (event) => {
    event.preventDefault();
    const job = new AbortController();
    find("#cancel").onclick = () => job.abort();
    find("#problem").hidden = true;
    find("#note").textContent = "";
    showProgress({ stage: "Starting" });
    try {
      await follow(start(new URLSearchParams(new FormData(event.target)), job.signal));
    } catch (error) {
      if (job.signal.aborted) find("#note").textContent = "Cancelled.";
      else Object.assign(find("#problem"), { hidden: false, textContent: error.message });
    }
    showProgress(null);
  };
}

async function follow(job) {
  let shown = false;
  for await (const event of job) {
    if (event.stage) showProgress(event);
    if (event.note) find("#note").append(`${event.note} `);
    if (event.takes) {
      shown = true;
      downloads.offer(event.takes); // first, since it works without WebGL
      await (player ??= new Player(find("#player"))).show(event.takes);
      find("#empty").hidden = true;
      // So that space pauses and does not start the job again. Someone who is typing is left alone.
      if (document.activeElement.matches("body, button")) player.focus();
    }
  }
  if (!shown) throw new Error(LOST);
}

function showProgress(event) {
  find("#working").hidden = !event;
  for (const button of document.querySelectorAll("aside .primary")) button.disabled = Boolean(event);
  if (!event) return;
  find("#stage").textContent = event.total ? `${event.stage}: step ${event.done} of ${event.total}` : `${event.stage}…`;
  if (event.total) find("progress").value = event.done / event.total;
  else find("progress").removeAttribute("value");
}
