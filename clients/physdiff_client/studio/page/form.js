import { fileName } from "page/api.js";
import { Rows } from "page/rows.js";
import { element } from "player/dom.js";

/** One of the two forms: its values as fields.py reads them, and its errors by their fields. */
export class Form {
  #problem = Object.assign(element("p", "problem"), { id: "field-problem", role: "alert" });

  constructor(root) {
    this.root = root;
    for (const slot of root.querySelectorAll("[data-part]")) slot.append(document.querySelector(`template#${slot.dataset.part}`).content.cloneNode(true));
    this.rows = Object.fromEntries([...root.querySelectorAll("[data-rows]")].map((each) => [each.dataset.rows, new Rows(each)]));
    this.fields = Object.fromEntries([...root.querySelectorAll("[name]")].map((each) => [each.name, each]));
    root.addEventListener("input", () => {
      this.clearProblem();
      this.#summarise();
    });
  }

  get values() {
    const fields = Object.values(this.fields).map((field) => [field.name, valueOf(field)]);
    return Object.fromEntries([...fields, ...Object.entries(this.rows).map(([name, rows]) => [name, rows.values])]);
  }

  /** Whatever is left out is emptied. A section opens if anything in it is set. */
  set values(values) {
    for (const name in this.fields) this.#put(name, values[name] ?? "");
    for (const [name, rows] of Object.entries(this.rows)) rows.values = values[name] ?? [];
    for (const section of this.root.querySelectorAll("details")) section.open = Boolean(section.firstElementChild.dataset.count);
  }

  change(values) {
    for (const name in values) this.#put(name, values[name]);
    this.root.dispatchEvent(new Event("input"));
  }

  /** Shows an error under its field, such as "prompts.1.seconds", or else over the buttons. It may name its own `subject`. */
  showProblem({ message, field, subject }) {
    const { control, label, anchor } = this.#locate(field ?? "");
    this.clearProblem();
    this.#problem.textContent = [subject ?? label, message].filter(Boolean).join(": ");
    if (anchor?.matches("li")) anchor.append(this.#problem);
    else if (anchor) anchor.after(this.#problem);
    else this.root.querySelector(".submit").before(this.#problem);
    if (anchor) anchor.hidden = false;
    anchor?.closest("details")?.setAttribute("open", "");
    control?.setAttribute("aria-invalid", true);
    control?.setAttribute("aria-describedby", this.#problem.id);
    control?.focus({ preventScroll: true });
    this.#problem.scrollIntoView({ block: "nearest" });
  }

  clearProblem() {
    this.#problem.remove();
    for (const control of this.root.querySelectorAll("[aria-invalid]")) {
      for (const name of ["aria-invalid", "aria-describedby"]) control.removeAttribute(name);
    }
  }

  /** A field's control, its name in the page's words, and the element that its error goes under. */
  #locate(field) {
    const [name, index, column] = field.split(".");
    const [rows, control] = [this.rows[name], this.fields[name]];
    if (control) {
      return { control, label: labelOf(control), anchor: control.closest(".line") ?? control.closest("label") };
    }
    if (!rows) return { label: field };
    const row = rows.list.children[index];
    if (!row) return { label: rows.root.closest("details")?.firstElementChild.textContent, anchor: rows.list };
    const cell = [...row.querySelectorAll("[aria-label]")].find((each) => column && each.dataset.column === column);
    const item = rows.length > 1 ? `${rows.noun} ${Number(index) + 1}` : rows.noun;
    const isWhole = !cell || column === rows.noun;
    const label = isWhole ? item[0].toUpperCase() + item.slice(1) : `${withoutUnit(cell.ariaLabel)}${rows.length > 1 ? ` in ${item}` : ""}`;
    return { control: cell ?? row.querySelector("[data-column]"), label, anchor: row };
  }

  #put(name, value) {
    const field = this.fields[name];
    if (field.options && ![...field.options].some((option) => option.value === value)) field.add(new Option(fileName(value), value));
    if (field.type === "checkbox") field.checked = Boolean(value);
    else field.value = value;
  }

  /** Each section's heading counts what is set in it, so that nothing acts unseen while it is closed. */
  #summarise() {
    for (const section of this.root.querySelectorAll("details")) {
      const count = [...section.querySelectorAll("[name]")].filter(valueOf).length + section.querySelectorAll("li").length;
      section.firstElementChild.dataset.count = count || "";
    }
  }
}

function valueOf(field) {
  return field.type === "checkbox" && !field.checked ? "" : field.value;
}

function labelOf(control) {
  if (control.type === "hidden") return fileName(control.value);
  const words = [...control.closest("label").childNodes].filter((node) => node.nodeType === Node.TEXT_NODE);
  return withoutUnit(words.map((node) => node.data).join("").trim());
}

function withoutUnit(label) {
  return label.replace(/ \(.*\)$/, "");
}
