// The timeline's rows.

const NEW_STEP_SECONDS = 4;

export function setUpSteps(list, addButton, template) {
  const add = () => {
    const row = template.content.firstElementChild.cloneNode(true);
    row.querySelector("button").onclick = () => row.remove();
    list.append(row);
    row.querySelector("input").focus();
  };
  addButton.onclick = () => {
    add();
    for (const length of list.querySelectorAll("[name=seconds]")) length.value ||= NEW_STEP_SECONDS;
  };
  add();
}
