import { KINDS, draft, extent, read } from "page/layout.js";
import { FloorMap } from "page/map.js";
import { complain } from "page/messages.js";
import { TOOLS, adjusting, moving } from "page/tools.js";

const SNAP = 0.05; // metres
const STAIRS_FOOT = { x: 0, z: 1 }; // of a flight that is added without the mouse
const MOST_TRAIL_POINTS = 500;
const NUDGES = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

/** The floor from above, on which a form's path, boxes and targets are laid out. The form's rows are all its state. */
export class Plan {
  #form = null;
  #tool = "path";
  #selected = null; // a kind and an index
  #history = []; // the rows before each gesture
  #waiting = false;

  constructor(root, toggle, viewer) {
    Object.assign(this, { root, toggle, viewer, svg: root.querySelector("svg") });
    this.map = new FloorMap(this.svg);
    toggle.onclick = () => (root.hidden ? this.open(this.#tool) : this.close());
    for (const button of root.querySelectorAll("[data-tool]")) button.onclick = () => this.#choose(button.dataset.tool);
    root.querySelector(".undo").onclick = () => this.#undo();
    root.querySelector(".fit").onclick = () => this.#fit();
    this.svg.onpointerdown = (event) => this.#begin(event);
    this.svg.onlostpointercapture = () => (this.svg.onpointermove = null);
    this.svg.oncontextmenu = (event) => event.preventDefault();
    this.svg.onkeydown = (event) => this.#press(event);
    this.svg.onwheel = (event) => {
      event.preventDefault();
      this.map.hold(this.map.place(event), event, event.deltaY < 0 ? 1.15 : 1 / 1.15);
      this.#redraw();
    };
    new ResizeObserver(() => root.hidden || this.#fit()).observe(this.svg);
    viewer.addEventListener("change", () => this.#redraw());
  }

  /** Follows the changes of a form, and answers its buttons. */
  watch(form) {
    form.root.addEventListener("input", () => this.#redraw());
    for (const button of form.root.querySelectorAll("[data-draw]")) button.onclick = () => this.open(button.dataset.draw);
    form.root.querySelector(".stairs").onclick = () => TOOLS.stairs.begin(form.rows.boxes, STAIRS_FOOT);
    form.root.addEventListener("focusin", ({ target }) => {
      const kind = target.closest("[data-rows]")?.dataset.rows;
      this.#selected = KINDS.includes(kind) ? { kind, index: form.rows[kind].indexOf(target) } : null;
      this.#redraw();
    });
  }

  /** Lays out this form from now on. */
  use(form) {
    if (form === this.#form) return;
    [this.#form, this.#selected, this.#history] = [form, null, []];
    for (const button of this.root.querySelectorAll("[data-tool]")) button.hidden = !form.rows[TOOLS[button.dataset.tool].kind];
    this.#choose(form.rows.path ? "path" : "box");
  }

  open(tool) {
    this.root.hidden = false;
    this.toggle.ariaPressed = true;
    this.#choose(tool);
    this.#fit();
    if (!this.viewer.panes.length) this.viewer.tryOn(this.#form.values).catch(complain); // a body, for scale
  }

  close() {
    this.root.hidden = true;
    this.toggle.ariaPressed = false;
    this.viewer.sketch(null);
  }

  #choose(tool) {
    this.#tool = tool;
    this.svg.dataset.active = TOOLS[tool].kind;
    this.root.querySelector(".hint").textContent = TOOLS[tool].hint;
    for (const button of this.root.querySelectorAll("[data-tool]")) button.ariaPressed = button.dataset.tool === tool;
    this.#redraw();
  }

  #begin(event) {
    this.svg.setPointerCapture(event.pointerId);
    if (event.button) {
      const held = this.map.place(event);
      this.svg.onpointermove = (moved) => {
        this.map.hold(held, moved);
        this.#redraw();
      };
      return;
    }
    const gesture = this.#gesture(event);
    this.svg.onpointermove = (moved) => gesture(this.#snapped(moved));
    this.#redraw();
  }

  #gesture(event) {
    const { kind, begin } = TOOLS[this.#tool];
    const [rows, start, items] = [this.#form.rows[kind], this.#snapped(event), read(this.#form)[kind]];
    const hit = event.target.closest(`[data-kind=${kind}]`);
    const item = hit && items.find(({ index }) => index === Number(hit.dataset.index));
    this.#remember();
    this.#selected = { kind, index: item?.index ?? rows.length };
    rows.root.closest("details").open = true;
    if (!item) return begin(rows, start);
    if (event.target.dataset.grip) return adjusting(rows, item, event.target.dataset.grip);
    return moving(rows, event.shiftKey ? items : [item], start);
  }

  #press(event) {
    const { kind, index } = this.#selected ?? {};
    const item = kind && read(this.#form)[kind].find((each) => each.index === index);
    const nudge = NUDGES[event.key];
    if (event.key === "z" && (event.ctrlKey || event.metaKey)) this.#undo();
    else if (item && (nudge || ["Delete", "Backspace"].includes(event.key))) {
      this.#remember();
      if (nudge) this.#form.rows[kind].change(index, { x: item.x + SNAP * nudge[0], z: item.z + SNAP * nudge[1] });
      else {
        this.#selected = null;
        this.#form.rows[kind].remove(index);
      }
    } else return;
    event.preventDefault();
  }

  #remember() {
    this.#history.push(KINDS.map((kind) => this.#form.rows[kind]).filter(Boolean).map((rows) => [rows, rows.values]));
  }

  #undo() {
    for (const [rows, values] of this.#history.pop() ?? []) rows.values = values;
  }

  #snapped(event) {
    const { x, z } = this.map.place(event);
    return { x: SNAP * Math.round(x / SNAP), z: SNAP * Math.round(z / SNAP) };
  }

  #fit() {
    this.map.fit(this.#extent(read(this.#form)));
    this.#redraw();
  }

  /** What to keep in view. Boxes for a clip go where it goes, and a prompt's where the user likes. */
  #extent(layout) {
    return [...extent(layout), ...(this.#form.rows.path ? [] : this.#trail)];
  }

  get #trail() {
    const focus = this.viewer.panes.at(-1)?.focus ?? [];
    const stride = Math.ceil(focus.length / MOST_TRAIL_POINTS);
    return focus.filter((_, frame) => frame % stride === 0).map(([x, , z]) => [x, z]);
  }

  #redraw() {
    if (this.#waiting || this.root.hidden) return;
    this.#waiting = true;
    requestAnimationFrame(() => {
      this.#waiting = false;
      if (this.root.hidden) return;
      const layout = read(this.#form);
      this.map.draw(layout, this.#trail, this.#selected);
      this.viewer.sketch({ ...draft(layout), extent: this.#extent(layout) });
    });
  }
}
