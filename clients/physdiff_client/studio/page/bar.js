// The name of the take on show, and what can be done with it.
import { ask, fileName } from "page/api.js";
import { offerDownload } from "page/downloads.js";
import { run } from "page/jobs.js";
import { complain } from "page/messages.js";

const find = (selector) => document.querySelector(selector);

/** `reuse` puts a take's settings in its form, and `redo` also makes it again with some fields changed. */
export function setUpBar(viewer, list, { reuse, redo }) {
  const [name, compare] = [find("#name"), find("#compare")];

  viewer.addEventListener("change", () => {
    const { take, tried, compared } = viewer;
    for (const control of [name, compare, find("#reuse"), find("#save")]) control.hidden = !take;
    find("#heading").hidden = Boolean(take);
    find("#redo").hidden = !tried;
    if (tried) find("#redo").textContent = `Simulate on ${fileName(tried.fields.character)}`;
    if (!take) return;
    name.value = take.name;
    compare.textContent = take.form === "clip" ? "Side by side" : "Without physics";
    compare.ariaPressed = compared;
  });

  name.onkeydown = (event) => event.key === "Enter" && viewer.focus();
  name.onchange = async () => {
    const { take } = viewer;
    try {
      list.update(await ask("rename", { id: take.id, name: name.value }));
      take.name = list.takes.find(({ id }) => id === take.id).name;
    } catch (error) {
      complain({ message: error.field ? `The name ${error.message}` : error.message });
    }
    if (viewer.take === take) name.value = take.name;
  };
  compare.onclick = async () => {
    const { take, compared } = viewer;
    try {
      if (take.hasBefore || (await run("compare", { id: take.id }))) await viewer.show([take.id], !compared);
    } catch (error) {
      complain(error);
    }
  };
  find("#reuse").onclick = () => reuse(viewer.take);
  find("#redo").onclick = () => redo(viewer.tried.take, viewer.tried.fields);
  find("#save").onclick = () => offerDownload([viewer.take]);
}
