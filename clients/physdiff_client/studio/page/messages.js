// What the page has to say that belongs to no field. It stands over the view.

const [note, problem] = ["#note", "#problem"].map((selector) => document.querySelector(selector));

export function say(text = "") {
  note.textContent = text;
  problem.hidden = true;
}

export function complain({ message }) {
  Object.assign(problem, { hidden: false, textContent: message });
}
