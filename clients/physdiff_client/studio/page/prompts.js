// The text form's prompts, and the list of the model's moves to choose them from.
import { ask } from "page/api.js";
import { element } from "player/dom.js";

const NEW_PROMPT_SECONDS = 3;

export function setUpPrompts(form) {
  const rows = form.rows.prompts;
  let count = 0;
  rows.root.addEventListener("input", () => {
    const hasGrown = count < (count = rows.length);
    if (!count) rows.add();
    if (!hasGrown || count < 2) return;
    for (const length of rows.list.querySelectorAll("[data-column=seconds]")) length.value ||= NEW_PROMPT_SECONDS;
  });
  rows.list.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing || !event.target.matches("textarea")) return;
    event.preventDefault();
    if (event.shiftKey) rows.focus(rows.add({}, rows.indexOf(event.target) + 1));
    else form.root.querySelector(".primary").click();
  });
  setUpMoves(document.querySelector("#moves"), rows);
}

function setUpMoves(dialog, rows) {
  const [search, list, hint] = ["input", "ul", ".hint"].map((selector) => dialog.querySelector(selector));
  let labels = [];
  let chosen = ""; // the last move, which the next replaces if it has been left as it was

  const choose = (label) => {
    const free = rows.values.findIndex(({ prompt }) => !prompt.trim() || (rows.length === 1 && prompt === chosen));
    const index = free < 0 ? rows.add() : free;
    rows.change(index, { prompt: (chosen = label) });
    dialog.close();
    rows.focus(index);
  };
  const filter = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    const found = labels.filter((label) => words.every((word) => label.toLowerCase().includes(word)));
    found.sort((a, b) => b.startsWith(words[0]) - a.startsWith(words[0])); // "walk" before "angry walk"
    const button = (label) => Object.assign(element("button", "plain", label), { onclick: () => choose(label) });
    list.replaceChildren(...found.map((label) => element("li", "", button(label))));
    hint.textContent = `${found.length} of ${labels.length} moves. Choose one as a prompt, or describe it in your own words.`;
  };

  search.oninput = filter;
  search.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    list.querySelector("button")?.click();
  };
  document.querySelector("#browse").onclick = async () => {
    dialog.showModal();
    search.select();
    try {
      ({ labels } = await ask("labels"));
      filter();
    } catch (error) {
      hint.textContent = error.message;
    }
  };
}
