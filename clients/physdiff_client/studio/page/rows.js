import { element } from "player/dom.js";

/** A form's list of like rows, such as its prompts. Every change to it is an `input` event, as typing is. */
export class Rows {
  constructor(root) {
    this.root = root;
    this.noun = root.dataset.noun;
    this.template = root.querySelector("template");
    this.list = element("ol", "");
    const columns = [...this.template.content.querySelectorAll("[aria-label]")];
    const captions = element("div", "captions", ...["", ...columns.map((each) => each.ariaLabel)].map((text) => element("span", "", text)));
    captions.ariaHidden = true;
    root.prepend(captions, this.list);
    root.querySelector("[data-add]").onclick = () => this.focus(this.add());
    root.querySelector("[data-clear]")?.addEventListener("click", () => (this.values = []));
    this.list.onkeydown = (event) => this.#press(event);
  }

  get length() {
    return this.list.children.length;
  }

  get values() {
    return [...this.list.children].map((row) => Object.fromEntries(cells(row).map((cell) => [cell.dataset.column, cell.value])));
  }

  set values(rows) {
    this.list.replaceChildren(...rows.map((values) => this.#row(values)));
    this.#changed();
  }

  /** Returns the new row's index. */
  add(values = {}, index = this.length) {
    this.list.insertBefore(this.#row(values), this.list.children[index] ?? null);
    this.#changed();
    return index;
  }

  change(index, values) {
    fill(this.list.children[index], values);
    this.#changed();
  }

  remove(index) {
    this.list.children[index].remove();
    this.#changed();
  }

  focus(index) {
    const row = this.list.children[Math.min(index, this.length - 1)];
    (row ? cells(row)[0] : this.root.querySelector("[data-add]")).focus();
  }

  /** The index of the row that an element is in, or -1. */
  indexOf(inner) {
    return [...this.list.children].indexOf(inner.closest("li"));
  }

  #row(values) {
    const button = (className, text, label) => Object.assign(element("button", `plain ${className}`, text), { type: "button", title: label, ariaLabel: label });
    const grip = button("grip", "", `Move this ${this.noun}: drag, or press Alt and ↑ or ↓`);
    const insert = button("insert", "+", `Insert a ${this.noun} below`);
    const remove = button("remove", "×", `Remove this ${this.noun}`);
    const row = element("li", "", grip, this.template.content.cloneNode(true), insert, remove);
    grip.tabIndex = -1; // its keys work from any cell
    grip.onpointerdown = (event) => this.#drag(row, event);
    insert.onclick = () => this.focus(this.add({}, this.indexOf(row) + 1));
    remove.onclick = () => {
      const index = this.indexOf(row);
      this.remove(index);
      this.focus(index);
    };
    fill(row, values);
    return row;
  }

  #drag(row, { target: grip, pointerId }) {
    grip.setPointerCapture(pointerId);
    grip.onlostpointercapture = () => (grip.onpointermove = null);
    grip.onpointermove = ({ clientY }) => {
      const middles = [...this.list.children].filter((other) => other !== row).map((other) => other.getBoundingClientRect());
      this.#move(row, middles.filter(({ top, height }) => top + height / 2 < clientY).length);
    };
  }

  #press(event) {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step || !event.altKey) return;
    event.preventDefault();
    this.#move(event.target.closest("li"), Math.max(this.indexOf(event.target) + step, 0));
  }

  /** Moves the other rows around this one, which so keeps the focus and the pointer. */
  #move(row, index) {
    if (index === this.indexOf(row)) return;
    const others = [...this.list.children].filter((other) => other !== row);
    row.before(...others.slice(0, index));
    row.after(...others.slice(index));
    this.#changed();
  }

  #changed() {
    this.root.dispatchEvent(new Event("input", { bubbles: true }));
  }
}

function cells(row) {
  return [...row.querySelectorAll("[data-column]")];
}

function fill(row, values) {
  for (const cell of cells(row)) {
    const value = values[cell.dataset.column];
    if (value !== undefined) cell.value = typeof value === "number" ? +value.toFixed(4) : value;
  }
}
