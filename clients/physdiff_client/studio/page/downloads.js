// The dialog that saves a take, or several as one file of named clips. It keeps its choices from take to take.
import { download, setup } from "page/api.js";

const LABELS = { npz: "PhysDiff .npz", amass: "AMASS .npz", npy: "MDM .npy", html: "Web page", scene: "Its boxes, as a scene file" };

const dialog = document.querySelector("#download");
const [form, hint, button] = ["form", ".hint", ".primary"].map((selector) => dialog.querySelector(selector));
const { format, root, units, before } = form.elements;
let takes = [];
let obstacles = {}; // why each format cannot be written, if it cannot

/** A single take must be as the viewer has it. Of several, their entries in the list will do. */
export function offerDownload(chosen) {
  const [first, second] = (takes = chosen);
  const kind = format.value;
  obstacles = second ? { glb: "", fbx: "" } : { ...first.obstacles, ...(first.panes.at(-1).boxes.length && { scene: "" }) };
  dialog.querySelector("h2").textContent = second ? `${takes.length} takes as one file of named clips` : first.name;
  format.replaceChildren(...Object.entries(obstacles).map(([kind, obstacle]) =>
    new Option((LABELS[kind] ?? kind.toUpperCase()) + (obstacle ? " (unavailable)" : ""), kind),
  ));
  format.value = kind in obstacles ? kind : "glb";
  before.checked = false;
  update();
  dialog.showModal();
  button.focus();
}

function update(message = "") {
  const offer = (field, applies) => (field.disabled = field.parentElement.hidden = !applies);
  offer(root, setup.rooted.includes(format.value));
  offer(units, format.value === "bvh");
  offer(before, takes.length === 1 && takes[0].hasBefore && format.value !== "scene");
  button.disabled = Boolean(obstacles[format.value]);
  hint.textContent = message || obstacles[format.value];
}

units.append(...setup.units.map((unit) => new Option(unit)));
form.onchange = () => update();
form.onsubmit = async (event) => {
  event.preventDefault();
  button.disabled = true;
  hint.textContent = "Writing…";
  try {
    const { name, blob } = await download({ ...Object.fromEntries(new FormData(form)), takes: takes.map(({ id }) => ({ id })) });
    const href = URL.createObjectURL(blob);
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
    dialog.close();
  } catch (error) {
    update(error.message);
  }
};
