// The player's keys. They work wherever the focus is, except in a field that has its own use for them.

const TURN = Math.PI / 12; // radians of orbit for each press
const PAN = 0.2; // metres
const ZOOM = 1.2;
const TYPED = "textarea, input:not([type=checkbox], [type=range], [type=file])";

/** Whether a key that was pressed in this element is the element's own. */
export function isTaken({ key, target }) {
  if (key === " ") return target.matches(TYPED) && !target.inputMode; // no number has a space
  return target.matches(`${TYPED}, select`) || Boolean(target.closest("dialog"));
}

export function listenToKeys(clock, stage, toggle) {
  const stride = () => Math.round(clock.fps);
  const actions = {
    " ": () => clock.play(!clock.playing),
    arrowleft: (shift) => clock.step(shift ? -stride() : -1),
    arrowright: (shift) => clock.step(shift ? stride() : 1),
    home: () => clock.seek(0),
    end: () => clock.seek(Infinity),
    a: (shift) => (shift ? stage.pan(-PAN, 0) : stage.turn(-TURN, 0)),
    d: (shift) => (shift ? stage.pan(PAN, 0) : stage.turn(TURN, 0)),
    w: (shift) => (shift ? stage.pan(0, PAN) : stage.turn(0, -TURN / 2)),
    s: (shift) => (shift ? stage.pan(0, -PAN) : stage.turn(0, TURN / 2)),
    "+": () => stage.turn(0, 0, 1 / ZOOM),
    "=": () => stage.turn(0, 0, 1 / ZOOM),
    "-": () => stage.turn(0, 0, ZOOM),
    r: () => stage.reset(),
    f: () => toggle("follow"),
    g: () => toggle("ghost"),
  };
  addEventListener("keydown", (event) => {
    const action = actions[event.key?.toLowerCase()]; // a browser's own filling-in of a field has no key
    const forced = event.key === " " && event.ctrlKey;
    const modified = event.altKey || event.ctrlKey || event.metaKey;
    if (!action || event.defaultPrevented || (!forced && (modified || isTaken(event)))) return;
    event.preventDefault();
    action(event.shiftKey);
  });
  // Space never presses a button or ticks a box, so Enter does both.
  addEventListener("keyup", (event) => event.key === " " && !isTaken(event) && event.preventDefault());
}

addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.matches("[type=checkbox]")) return;
  event.preventDefault();
  event.target.click();
});
