// The rows of the time axis. Each drawing is as wide as the take has seconds and 1 high, and is stretched to fit.
import { element, shape } from "player/dom.js";

export const ERRORS = ["penetrate", "float", "skate"]; // a take's columns
const LEAST_SCALE_MM = 50; // so that errors too small to see do not fill the row
const MOST_COLUMNS = 20000;
const SUBJECT = /^(a|the) (person|man|woman) /i; // left out, or it is all that a short prompt would show
const MOST_IN_FULL = 2; // takes; of more, only the contacts fit

/** [label, drawing] for each row. */
export function lanes(takes, seconds) {
  const segments = sharedSegments(takes);
  const peak = takes.flatMap((take) => take.errors).reduce((most, frame) => Math.max(most, sum(frame)), 0);
  const scale = Math.max(LEAST_SCALE_MM, Math.ceil(peak));
  const drawing = (kind, shapes) => {
    const svg = shape("svg", { class: `lane ${kind}`, viewBox: `0 0 ${seconds} 1`, preserveAspectRatio: "none" });
    for (const each of shapes) svg.append(each);
    return svg;
  };
  const marks = (label, chosen) => (chosen.length ? [[label, drawing("marks", chosen.map(mark))]] : []);
  const moved = ({ ghost, fps }) => {
    const most = Math.ceil(ghost.distances.reduce((a, b) => Math.max(a, b), LEAST_SCALE_MM));
    const columns = worstColumns(ghost.distances.map((mm) => [mm]), fps);
    return [`Moved\nto ${most} mm`, drawing("errors", [area("moved", columns, ([mm]) => mm / most)])];
  };
  const inFull = (take) => [
    ...(takes.length > 1 ? [[take.name, element("div", "lane heading")]] : []),
    ["Contacts", drawing("contacts", contacts(take))],
    [`Errors\nto ${scale} mm`, drawing("errors", errors(take, scale))],
    ...(take.ghost ? [moved(take)] : []),
    ...marks("Help", take.marks.filter(({ kind }) => kind !== "unmet")),
    ...marks("Not met", take.marks.filter(({ kind }) => kind === "unmet")),
  ];
  const inBrief = (take) => [[take.name, drawing("contacts", contacts(take))]];
  return [
    ...(segments.length ? [["Prompts", prompts(segments, seconds)]] : []),
    ...takes.flatMap(takes.length > MOST_IN_FULL ? inBrief : inFull),
  ];
}

/** The takes' prompts, if all have the same. */
function sharedSegments(takes) {
  const timelines = new Set(takes.map(({ segments }) => JSON.stringify(segments)));
  return timelines.size === 1 ? takes[0].segments : [];
}

function prompts(segments, seconds) {
  const boxes = segments.map(({ text, range: [start, end] }) => {
    const box = Object.assign(element("div", "segment", element("span", "", text.replace(SUBJECT, ""))), { title: text });
    Object.assign(box.style, { left: `${(100 * start) / seconds}%`, width: `${(100 * (end - start)) / seconds}%` });
    return box;
  });
  return element("div", "lane prompts", ...boxes);
}

function contacts({ planted, fps }) {
  return ["left", "right"].map((side, row) => {
    const bars = planted[row].map(([start, stop]) => `M${start / fps} ${0.08 + 0.46 * row}H${stop / fps}v.38H${start / fps}z`);
    return shape("path", { class: side, d: bars.join("") });
  });
}

/** The three errors, stacked. Height goes with the square root, so that a jump's float does not hide the rest. */
function errors({ errors, fps }, scale) {
  const columns = worstColumns(errors, fps);
  return ERRORS.map((name, layer) => area(name, columns, (frame) => Math.sqrt(sum(frame.slice(0, layer + 1)) / scale))).reverse();
}

/** Each column's values, and the time of its end. Where it covers several frames, it has the worst one's. */
function worstColumns(frames, fps) {
  const stride = Math.ceil(frames.length / MOST_COLUMNS);
  return Array.from({ length: Math.ceil(frames.length / stride) }, (_, index) => {
    const covered = frames.slice(index * stride, (index + 1) * stride);
    return [covered.reduce((worst, frame) => (sum(frame) > sum(worst) ? frame : worst)), ((index + 1) * stride) / fps];
  });
}

function area(name, columns, height) {
  const steps = columns.map(([values, end]) => `V${1 - height(values)}H${end}`);
  return shape("path", { class: name, d: `M0 1${steps.join("")}V1z` });
}

function mark({ kind, text, range: [start, end] }) {
  const [top, height] = kind === "regrounded" ? [0.75, 0.25] : [0.1, 0.55];
  const title = shape("title", {}, `${text}: ${start.toFixed(1)} to ${end.toFixed(1)} s`);
  return shape("path", { class: kind, d: `M${start} ${top}H${end}v${height}H${start}z` }, title);
}

function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}
