import { beside, corners } from "page/layout.js";
import { shape } from "player/dom.js";

const [LEAST_SCALE, MOST_SCALE] = [2, 400]; // pixels to the metre
const HANDLE_PX = 26; // from a waypoint or a box to the handle that turns it
const GRID_METRES = [0.5, 1, 2, 5, 10, 20, 50];

/** Draws a layout from above, with +Z up and so +X to the left. What can be dragged has its kind, index and grip. */
export class FloorMap {
  #centre = { x: 0, z: 0 };
  #scale = 60;

  constructor(svg) {
    this.svg = svg;
  }

  /** The place under the pointer. */
  place({ clientX, clientY }) {
    const { left, top, width, height } = this.svg.getBoundingClientRect();
    return { x: this.#centre.x + (left + width / 2 - clientX) / this.#scale, z: this.#centre.z + (top + height / 2 - clientY) / this.#scale };
  }

  /** Shifts the view so that a place is under the pointer, after magnifying it. */
  hold(place, event, magnified = 1) {
    this.#scale = Math.min(Math.max(this.#scale * magnified, LEAST_SCALE), MOST_SCALE);
    const under = this.place(event);
    this.#centre = { x: this.#centre.x + place.x - under.x, z: this.#centre.z + place.z - under.z };
  }

  /** Shows all of these points, and some floor ahead of the start. */
  fit(points) {
    const spans = [0, 1].map((axis) => [[-1.5, 0], [1.5, 4], ...points].reduce(([low, high], point) => [Math.min(low, point[axis]), Math.max(high, point[axis])], [0, 0]));
    const [[right, left], [near, far]] = spans;
    this.#centre = { x: (left + right) / 2, z: (near + far) / 2 };
    const [width, height] = [this.svg.clientWidth - 60, this.svg.clientHeight - 110]; // clear of the tools and the hint
    this.#scale = Math.max(Math.min(width / (left - right), height / (far - near)), LEAST_SCALE);
  }

  /** `trail` is where the motion on show goes, and `selected` is a kind and an index. */
  draw(layout, trail, selected) {
    this.size = [this.svg.clientWidth, this.svg.clientHeight];
    const items = (kind, draw) => layout[kind].map((item) => {
      const isSelected = selected?.kind === kind && selected.index === item.index;
      return shape("g", { class: isSelected ? "selected" : "", "data-kind": kind, "data-index": item.index }, ...draw(item, isSelected));
    });
    const { start } = layout;
    this.svg.replaceChildren(
      ...this.#grid(),
      ...items("boxes", (box, isSelected) => this.#box(box, isSelected)),
      shape("polyline", { class: "trail", points: this.#points(trail) }),
      shape("polyline", { class: "route", points: this.#points([start, ...layout.path].map(({ x, z }) => [x, z])) }),
      shape("path", { class: "start", d: "M0-11 8 8 0 4-8 8z", transform: `translate(${this.#pixel([start.x, start.z])}) rotate(${-start.heading})` }),
      ...items("path", (waypoint, isSelected) => this.#waypoint(waypoint, isSelected)),
      ...items("targets", ({ x, z, index }) => [this.#disc([x, z], 9), this.#label([x, z], index + 1)]),
    );
  }

  #box(box, isSelected) {
    const outline = corners(box);
    const shapes = [shape("polygon", { points: this.#points(outline) })];
    if (Math.min(box.width, box.depth) * this.#scale > 22) shapes.push(this.#label([box.x, box.z], box.top));
    if (!isSelected) return shapes;
    const front = beside(box, box.turn, 0, box.depth / 2);
    return [...shapes, ...this.#lever(front, box.turn, "turn"), this.#disc(outline[2], 5, "size")];
  }

  #waypoint({ x, z, facing, index }, isSelected) {
    const lever = isSelected || Number.isFinite(facing) ? this.#lever([x, z], facing, "facing") : [];
    if (!Number.isFinite(facing)) for (const part of lever) part.classList.add("unset");
    return [...lever, this.#disc([x, z], 9), this.#label([x, z], index + 1)];
  }

  #lever([x, z], degrees, grip) {
    const end = beside({ x, z }, degrees, 0, HANDLE_PX / this.#scale);
    return [shape("polyline", { class: "lever", points: this.#points([[x, z], end]) }), this.#disc(end, 5, grip)];
  }

  #grid() {
    const [width, height] = this.size;
    const step = GRID_METRES.find((metres) => metres * this.#scale > 36);
    const lines = (centre, pixels) => {
      const first = Math.ceil((centre - pixels / 2 / this.#scale) / step);
      return Array.from({ length: Math.ceil(pixels / this.#scale / step) }, (_, index) => (first + index) * step);
    };
    const across = lines(this.#centre.z, height).map((z) => [z, this.#pixel([0, z])[1]]);
    const along = lines(this.#centre.x, width).map((x) => [x, this.#pixel([x, 0])[0]]);
    return [
      shape("path", { class: "grid", d: [...across.map(([, y]) => `M0 ${y}H${width}`), ...along.map(([, x]) => `M${x} 0V${height}`)].join("") }),
      ...across.map(([z, y]) => shape("text", { class: "rule", x: 4, y: y - 3 }, z ? `${z}` : "z 0")),
      ...along.map(([x, at]) => shape("text", { class: "rule", x: at + 3, y: height - 28 }, x ? `${x}` : "x 0")),
    ];
  }

  #disc(point, r, grip) {
    const [cx, cy] = this.#pixel(point);
    return shape("circle", { cx, cy, r, ...(grip && { "data-grip": grip }) });
  }

  #label(point, text) {
    const [x, y] = this.#pixel(point);
    return shape("text", { x, y }, `${text}`);
  }

  #points(points) {
    return points.map((point) => this.#pixel(point)).join(" ");
  }

  #pixel([x, z]) {
    return [this.size[0] / 2 - (x - this.#centre.x) * this.#scale, this.size[1] / 2 - (z - this.#centre.z) * this.#scale];
  }
}
