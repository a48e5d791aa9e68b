import { ask, fileName } from "page/api.js";
import { say } from "page/messages.js";
import { element } from "player/dom.js";
import { Player } from "player/player.js";

const find = (selector) => document.querySelector(selector);

/** What is on show: one take, several side by side, or a preview that is no take. It sends `change` for each. */
export class Viewer extends EventTarget {
  takes = []; // see `Takes.shown` in takes.py
  panes = []; // the player's data
  compared = false;
  tried = null; // a take that is being previewed on another character, and that character's fields
  #player = null;
  #turn = 0;

  /** The take, if just one is on show. */
  get take() {
    return this.takes.length === 1 ? this.takes[0] : null;
  }

  /** Of several takes, each has a button that calls `onPick` with its id. */
  async show(ids, compared = false) {
    const turn = ++this.#turn;
    const takes = await Promise.all(ids.map((id) => ask("take", { id, compared: compared ? "on" : "" })));
    if (turn !== this.#turn) return;
    const isOneEach = takes.length > 1;
    const panes = takes.flatMap((take) => take.panes).map((pane, index) => (isOneEach ? { ...pane, name: `${index + 1}. ${detail(takes, index)}` } : pane));
    say(takes.map((take) => take.note).find(Boolean));
    const elements = await this.#present({ takes, panes, compared }, isOneEach ? `${takes.length} takes: pick one` : "");
    if (isOneEach) elements.forEach((pane, index) => pane.firstChild.append(this.#pickButton(ids[index], index + 1)));
  }

  async preview(route, form, heading, note = "", tried = null) {
    const turn = ++this.#turn;
    const { panes } = await ask(route, form);
    if (turn !== this.#turn) return;
    say(note);
    await this.#present({ panes, tried }, heading);
  }

  /** Shows a form's character doing the take that is on show, or else standing. */
  tryOn({ character, character_names }) {
    const take = this.take ?? this.tried?.take;
    if (take && (take.character === character || !character)) return this.show([take.id]);
    const fields = { character, character_names };
    const heading = take ? "A preview, not simulated" : character ? fileName(character) : "";
    return this.preview("character", { ...fields, id: take?.id }, heading, "", take && { take, fields });
  }

  clear() {
    this.#turn++;
    return this.#present({ panes: [] }, "");
  }

  sketch(draft) {
    this.#player?.sketch(draft);
  }

  focus() {
    this.#player?.focus();
  }

  async #present(state, heading) {
    Object.assign(this, { takes: [], compared: false, tried: null }, state);
    find("#heading").textContent = heading;
    find("#empty").hidden = this.panes.length > 0;
    try {
      if (!this.panes.length) return this.#player?.hide();
      this.#player ??= new Player(find("#player"));
      return await this.#player.show(this.panes);
    } finally {
      this.dispatchEvent(new Event("change")); // even without WebGL, a take can be downloaded
    }
  }

  #pickButton(id, number) {
    const button = Object.assign(element("button", "pick primary", "Pick"), { title: `Star it, and show it alone (${number})`, ariaLabel: `Pick ${number}` });
    button.onclick = () => this.onPick(id);
    return button;
  }
}

/** What tells one of several takes from the others: its seed if they are variations, and otherwise its name. */
function detail(takes, index) {
  const areAlike = new Set(takes.map(({ settings }) => JSON.stringify(settings))).size === 1;
  return areAlike && takes[index].seed ? `seed ${takes[index].seed}` : takes[index].name;
}
