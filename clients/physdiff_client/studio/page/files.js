// Opening the user's files in a form: a clip, a character or a scene.
import { ask, fileName, setup, upload } from "page/api.js";

/** Returns a function that lists the motions of whichever file the form names. */
export function setUpClip(form, viewer) {
  const input = form.root.querySelector("#clip-file");
  const [title, detail] = input.parentElement.children;
  const { clip, motion: list } = form.fields;

  const listMotions = async () => {
    const { motions, note } = await ask("motions", form.values);
    const { name: chosen } = motions.find(({ name }) => name === list.value) ?? motions[0];
    list.replaceChildren(...motions.map(({ name, seconds }) => new Option(`${name} (${seconds.toFixed(2)} s)`, name)));
    list.size = Math.min(list.length, 6);
    form.change({ motion: chosen });
    return note;
  };
  const open = reporting(form, "clip", async () => {
    const note = await listMotions();
    await viewer.preview("clip", form.values, "As loaded", note);
  });

  input.accept = setup.readable.join();
  input.onchange = reporting(form, "clip", async () => {
    const { key } = await upload("upload", input);
    // What was said of one file would be wrong for the next. Joint names belong to a rig, so they stay.
    const forgotten = clip.value && clip.value !== key ? { fps: "", up: "", from_seconds: "", to_seconds: "" } : {};
    list.replaceChildren();
    form.change({ ...forgotten, clip: key });
    await open();
  });
  list.onchange = () => {
    form.change({ from_seconds: "", to_seconds: "" });
    open();
  };
  form.root.querySelector("#hints").onchange = () => clip.value && open();
  form.root.addEventListener("input", () => {
    title.textContent = clip.value ? fileName(clip.value) : "Choose a clip, or drop one here";
    detail.textContent = clip.value ? "Choose another, or drop one here" : setup.readable.join(" ");
    list.parentElement.hidden = list.length < 2;
  });
  return reporting(form, "clip", async () => clip.value && (await listMotions()));
}

export function setUpCharacter(form, viewer) {
  const input = form.root.querySelector(".character-file");
  const { character, character_names: names, height } = form.fields;
  const tryOn = reporting(form, "character", () => viewer.tryOn(form.values));

  character.add(new Option(character.closest("[data-part]").dataset.default, ""));
  input.accept = setup.rigs.join();
  input.onchange = reporting(form, "character", async () => {
    form.change({ character: (await upload("upload", input)).key });
    await tryOn();
  });
  character.onchange = names.onchange = tryOn;
  form.root.addEventListener("input", () => {
    names.parentElement.hidden = !character.value || !(names.value || names === document.activeElement);
    if (height) height.disabled = Boolean(character.value);
  });
}

/** Adds characters that takes were made on to a form's choice. */
export function offerCharacters({ fields: { character } }, keys) {
  const offered = [...character.options].map((option) => option.value);
  for (const key of new Set(keys)) if (!offered.includes(key)) character.add(new Option(fileName(key), key));
}

export function setUpScene(form, plan) {
  const input = form.root.querySelector(".scene-file");
  input.onchange = reporting(form, "boxes", async () => {
    form.rows.boxes.values = (await upload("scene", input)).boxes;
    plan.open("box");
  });
}

/** A handler that shows its error in the form: by `field`, unless the error has its own. */
function reporting(form, field, handler) {
  return () => handler().catch((error) => form.showProblem({ ...error, message: error.message, field: error.field || field }));
}
