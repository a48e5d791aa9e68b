import { ask, fileName, setup } from "page/api.js";
import { offerDownload } from "page/downloads.js";
import { complain } from "page/messages.js";
import { element } from "player/dom.js";

const MOST_COMPARED = 4;

/** The takes in the folder, newest first. It sends `change` whenever it has been read again. */
export class TakeList extends EventTarget {
  takes = [];
  #ticked = new Set(); // ids
  #deleted = [];

  constructor(root, viewer) {
    super();
    this.viewer = viewer;
    this.part = (selector) => root.querySelector(selector);
    this.part(".folder").textContent = `Kept in ${setup.folder}`;
    this.part("[type=search]").oninput = () => this.#draw();
    this.part("ul").onkeydown = (event) => this.#press(event);
    this.part(".together").onclick = () => viewer.show(this.#chosen.map(({ id }) => id)).catch(complain);
    this.part(".save").onclick = () => offerDownload(this.#chosen);
    this.part(".delete").onclick = () => this.#delete(this.#chosen);
    this.part(".deleted button").onclick = async () => {
      await this.send("restore", { takes: this.#deleted });
      this.part(".deleted").hidden = true;
    };
    viewer.addEventListener("change", () => this.#mark());
    addEventListener("focus", () => this.send("takes")); // another studio may have added to them
  }

  /** Sends a request whose answer is the list. */
  send(route, form) {
    return ask(route, form).then((listing) => this.update(listing), complain);
  }

  update({ takes, faults }) {
    const isSame = JSON.stringify(takes) === JSON.stringify(this.takes) && takes.length;
    this.takes = takes;
    this.part(".faults").textContent = faults.map((fault) => `Left out: ${fault}`).join("\n");
    if (!isSame) this.#draw(); // or a click that brought the window forward would be lost
    this.dispatchEvent(new Event("change"));
  }

  /** The ticked takes, oldest first. */
  get #chosen() {
    return this.takes.filter(({ id }) => this.#ticked.has(id)).reverse();
  }

  #draw() {
    const list = this.part("ul");
    const words = this.part("[type=search]").value.toLowerCase().split(/\s+/);
    const found = this.takes.filter((take) => words.every((word) => `${take.name} ${take.prompt} ${details(take)}`.toLowerCase().includes(word)));
    const focused = list.contains(document.activeElement) && document.activeElement;
    const place = focused && [...list.children].indexOf(focused.parentElement);
    list.replaceChildren(...found.map((take) => this.#item(take)));
    if (focused) {
      const item = [...list.children].find((each) => each.dataset.id === focused.parentElement.dataset.id);
      (item ?? list.children[place] ?? list.lastChild)?.querySelector(`.${focused.classList[0]}`).focus();
    }
    this.#mark();
  }

  #item(take) {
    const { id, name, prompt, starred, status } = take;
    const tick = Object.assign(element("input", "tick"), { type: "checkbox", checked: this.#ticked.has(id), ariaLabel: `Tick ${name}` });
    const asked = element("small", "", name.startsWith(prompt) ? "" : prompt);
    const open = element("button", "open", element("b", "", name), asked, element("span", status, details(take)));
    const star = Object.assign(element("button", "star plain", starred ? "★" : "☆"), { ariaLabel: `Star ${name}`, ariaPressed: starred });
    const item = element("li", "", tick, open, star);
    item.dataset.id = id;
    open.title = `${prompt || name}\n${status}, ${new Date(take.made).toLocaleString()}`;
    open.onclick = () => this.viewer.show([id]).catch(complain);
    star.onclick = () => this.send("star", { id, starred: starred ? "" : "on" });
    tick.onchange = () => {
      if (!this.#ticked.delete(id)) this.#ticked.add(id);
      this.#mark();
    };
    return item;
  }

  /** Marks the takes on show, and offers what can be done with those that are ticked. */
  #mark() {
    const shown = this.viewer.takes.map(({ id }) => id);
    for (const item of this.part("ul").children) item.ariaCurrent = shown.includes(item.dataset.id);
    const count = this.#chosen.length;
    this.part(".ticked").hidden = !count;
    this.part(".together").disabled = count < 2 || count > MOST_COMPARED;
    this.part(".save").disabled = count < 2;
  }

  #press(event) {
    const item = event.target.closest("li");
    const next = { ArrowUp: item.previousSibling, ArrowDown: item.nextSibling }[event.key]?.querySelector(".open");
    if (event.key === "Delete") this.#delete([{ id: item.dataset.id }]);
    if (!next) return;
    event.preventDefault();
    next.focus();
    next.click();
  }

  async #delete(takes) {
    this.#deleted = takes.map(({ id }) => ({ id }));
    try {
      this.update(await ask("delete", { takes: this.#deleted }));
    } catch (error) {
      return this.send("takes").then(() => complain(error));
    }
    this.part(".deleted span").textContent = `${takes.length === 1 ? "The take is" : `${takes.length} takes are`} in the trash.`;
    this.part(".deleted").hidden = false;
    if (this.viewer.takes.some((shown) => takes.some(({ id }) => id === shown.id))) this.viewer.clear();
  }
}

function details({ seed, clip, seconds, loop, character }) {
  return [seed ? `seed ${seed}` : clip, `${seconds.toFixed(1)} s`, loop && "loop", character && fileName(character)].filter(Boolean).join(" · ");
}
