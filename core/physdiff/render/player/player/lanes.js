// The rows of the time axis. Each drawing is as wide as the take has seconds and 1 high, and is stretched to fit.
import { element, shape } from "player/dom.js";

export const ERRORS = ["penetrate", "float", "skate"]; // a take's columns
const LEAST_SCALE_MM = 50; // so that errors too small to see do not fill the row
const MOST_COLUMNS = 20000;

/** [label, drawing] for each row. */
export function lanes(takes, seconds) {
  const [{ segments }] = takes;
  const peak = takes.flatMap((take) => take.errors).reduce((most, frame) => Math.max(most, sum(frame)), 0);
  const scale = Math.max(LEAST_SCALE_MM, Math.ceil(peak));
  const drawing = (kind, shapes) => {
    const svg = shape("svg", { class: `lane ${kind}`, viewBox: `0 0 ${seconds} 1`, preserveAspectRatio: "none" });
    for (const each of shapes) svg.append(each);
    return svg;
  };
  const marks = (label, chosen) => (chosen.length ? [[label, drawing("marks", chosen.map(mark))]] : []);
  return [
    ...(segments.length ? [["Prompts", prompts(segments, seconds)]] : []),
    ...takes.flatMap((take) => [
      ...(takes.length > 1 ? [[take.name, element("div", "lane heading")]] : []),
      ["Contacts", drawing("contacts", contacts(take))],
      [`Errors\nto ${scale} mm`, drawing("errors", errors(take, scale))],
      ...marks("Help", take.marks.filter(({ kind }) => kind !== "unmet")),
      ...marks("Not met", take.marks.filter(({ kind }) => kind === "unmet")),
    ]),
  ];
}

function prompts(segments, seconds) {
  const boxes = segments.map(({ text, range: [start, end] }) => {
    const box = Object.assign(element("div", "segment", element("span", "", text)), { title: text });
    Object.assign(box.style, { left: `${(100 * start) / seconds}%`, width: `${(100 * (end - start)) / seconds}%` });
    return box;
  });
  return element("div", "lane prompts", ...boxes);
}

function contacts({ planted }) {
  return ["left", "right"].map((side, row) => {
    const bars = planted[row].map(([start, end]) => `M${start} ${0.08 + 0.46 * row}H${end}v.38H${start}z`);
    return shape("path", { class: side, d: bars.join("") });
  });
}

/**
 * The three errors, stacked. Height goes with the square root, so that a jump's float does not hide the rest.
 * Where a column covers several frames, it shows the worst.
 */
function errors({ errors, fps }, scale) {
  const stride = Math.ceil(errors.length / MOST_COLUMNS);
  const columns = Array.from({ length: Math.ceil(errors.length / stride) }, (_, index) =>
    errors.slice(index * stride, (index + 1) * stride).reduce((worst, frame) => (sum(frame) > sum(worst) ? frame : worst)),
  );
  const layers = ERRORS.map((name, layer) => {
    const height = (frame) => Math.sqrt(sum(frame.slice(0, layer + 1)) / scale);
    const steps = columns.map((frame, index) => `V${1 - height(frame)}H${((index + 1) * stride) / fps}`);
    return shape("path", { class: name, d: `M0 1${steps.join("")}V1z` });
  });
  return layers.reverse();
}

function mark({ kind, text, range: [start, end] }) {
  const [top, height] = kind === "regrounded" ? [0.75, 0.25] : [0.1, 0.55];
  const title = shape("title", {}, `${text}: ${start.toFixed(1)} to ${end.toFixed(1)} s`);
  return shape("path", { class: kind, d: `M${start} ${top}H${end}v${height}H${start}z` }, title);
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}
