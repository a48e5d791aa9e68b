import { file } from "page/api.js";

const LABELS = { npz: "PhysDiff .npz", amass: "AMASS .npz", npy: "MDM .npy", html: "Web page" };

/** The form that saves one of the takes on show. */
export class Downloads {
  #busy = false;

  constructor(form, units) {
    this.form = form;
    this.fields = form.elements;
    this.hint = form.querySelector("#obstacle");
    this.fields.units.append(...units.map((unit) => new Option(unit)));
    form.onchange = () => this.#update();
    form.onsubmit = (event) => {
      event.preventDefault();
      this.#save();
    };
  }

  offer(takes) {
    const { take, format } = this.fields;
    const kind = format.value || "glb";
    this.takes = takes;
    take.replaceChildren(...takes.map(({ name, key }) => new Option(name, key)));
    take.selectedIndex = takes.length - 1;
    format.replaceChildren(...takes[0].files.map(({ kind, obstacle }) =>
      new Option((LABELS[kind] ?? kind.toUpperCase()) + (obstacle ? " (unavailable)" : ""), kind),
    ));
    format.value = kind;
    this.form.hidden = false;
    this.#update();
  }

  get #chosen() {
    return this.takes[this.fields.take.selectedIndex].files[this.fields.format.selectedIndex];
  }

  #update(message = "") {
    const { kind, obstacle } = this.#chosen;
    this.fields.units.disabled = this.fields.units.parentElement.hidden = kind !== "bvh";
    this.form.querySelector("button").disabled = this.#busy || Boolean(obstacle);
    this.hint.textContent = message || obstacle;
  }

  async #save() {
    const { name } = this.#chosen;
    let message = "";
    this.#busy = true;
    this.#update(`Writing ${name}…`);
    try {
      const href = URL.createObjectURL(await file(new URLSearchParams(new FormData(this.form))));
      Object.assign(document.createElement("a"), { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60000);
    } catch (error) {
      message = error.message;
    }
    this.#busy = false;
    this.#update(message);
  }
}
