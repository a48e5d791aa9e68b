// The words that go with a take.
import { element } from "player/dom.js";
import { ERRORS } from "player/lanes.js";

/** Laid over the take's pane. Its last child is for `describeFrame`. */
export function pane({ name, status, lap, marks }) {
  const unmet = marks.filter(({ kind }) => kind === "unmet").length;
  const tags = [[status, status], ["path", lap && "loop"], ["unmet", unmet && `${unmet} not met`]].filter(([, text]) => text);
  const title = element("div", "title", element("b", "", name), ...tags.map(([kind, text]) => element("span", `status ${kind}`, text)));
  return element("div", "pane", title, element("div", "now"));
}

/** A timeline's prompt in one frame, what is wrong there, and what help the body has. */
export function describeFrame({ segments, errors, marks, fps, ghost }, frame) {
  const time = frame / fps;
  const measured = ERRORS.map((kind, column) => [kind, errors[frame][column]]).filter(([, mm]) => mm >= 1);
  const current = marks.filter(({ range: [start, end] }) => Math.abs(time - start) < 0.5 / fps || (start < time && time < end));
  const segment = segments.length > 1 && segments.findLast(({ range: [start] }) => start <= time);
  return [
    ...(segment ? [element("span", "prompt", segment.text)] : []),
    ...(ghost?.distances[frame] >= 1 ? [element("span", "moved", `${ghost.joints[frame]} moved ${Math.round(ghost.distances[frame])} mm`)] : []),
    ...measured.map(([kind, mm]) => element("span", kind, `${kind} ${Math.round(mm)} mm`)),
    ...current.map(({ kind, text }) => element("span", kind, text)),
  ];
}

export function report({ name, status, meaning, facts }, headed) {
  const rows = [...(status ? [["Status", `${status}: ${meaning}`]] : []), ...facts];
  const list = element("dl", "", ...rows.map(([term, text]) =>
    element("div", term === "Not met" ? "failed" : "", element("dt", "", term), element("dd", "", text)),
  ));
  return element("section", "card", ...(headed ? [element("h2", "", name)] : []), list);
}
