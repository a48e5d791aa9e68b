// A form's path, boxes and targets as numbers, and the shapes that they make on the floor. Points are [x, z].

export const KINDS = ["path", "boxes", "targets"];
const [RISE, TREAD, STAIR_WIDTH, LANDING] = [0.17, 0.3, 1.2, 0.9]; // metres, as in a house
const MOST_STEPS = 30;

/** The start, and each kind's rows with their index. One that is half typed, and has no place yet, is left out. */
export function read(form) {
  const numbers = (row) => Object.entries(row).map(([column, text]) => [column, text.trim() ? Number(text.replace(",", ".")) : null]);
  const placed = (rows) => rows.map((row, index) => ({ ...Object.fromEntries(numbers(row)), index })).filter(({ x, z }) => [x, z].every(Number.isFinite));
  const [path, boxes, targets] = KINDS.map((kind) => placed(form.rows[kind]?.values ?? []));
  const [x, z, heading] = ["start_x", "start_z", "heading"].map((name) => Number(form.fields[name]?.value.replace(",", ".")) || 0);
  return { start: { x, z, heading }, path, targets, boxes: boxes.filter(({ width, depth, top, bottom }) => width > 0 && depth > 0 && top > bottom) };
}

/** A layout as the player draws it. */
export function draft({ start, path, boxes, targets }) {
  const waypoints = path.map(({ x, z, facing }) => [x, z, Number.isFinite(facing) ? facing : null]);
  return {
    path: path.length ? { waypoints, curve: [[start.x, start.z], ...waypoints] } : null,
    targets: targets.map(({ x, y, z }) => [x, y || 0, z]),
    boxes: boxes.map(({ x, z, width, depth, top, bottom, turn }) => (
      { center_m: [x, (top + bottom) / 2, z], size_m: [width, top - bottom, depth], heading_degrees: turn || 0 }
    )),
  };
}

/** The points that a view must hold to show a layout. */
export function extent({ start, path, boxes, targets }) {
  return [...[start, ...path, ...targets].map(({ x, z }) => [x, z]), ...boxes.flatMap(corners)];
}

/** The point that lies `left` and `ahead` of a place, for someone there who faces `degrees`. */
export function beside({ x, z }, degrees, left, ahead) {
  const radians = ((degrees || 0) * Math.PI) / 180;
  return [x + left * Math.cos(radians) + ahead * Math.sin(radians), z - left * Math.sin(radians) + ahead * Math.cos(radians)];
}

export function corners(box) {
  return [[1, 1], [-1, 1], [-1, -1], [1, -1]].map(([left, ahead]) => beside(box, box.turn, (left * box.width) / 2, (ahead * box.depth) / 2));
}

/** The way from one place to another, to the nearest 5 degrees. */
export function bearing(from, to) {
  return 5 * Math.round((Math.atan2(to.x - from.x, to.z - from.z) * 180) / Math.PI / 5);
}

export function distance(from, to) {
  return Math.hypot(to.x - from.x, to.z - from.z);
}

/** The boxes of a flight that climbs from one place towards another, and ends in a landing. */
export function flight(foot, head) {
  const isClick = distance(foot, head) < TREAD / 2;
  const steps = isClick ? 3 : Math.min(Math.ceil(distance(foot, head) / TREAD), MOST_STEPS);
  const turn = isClick ? 0 : bearing(foot, head);
  return Array.from({ length: steps }, (_, step) => {
    const depth = step === steps - 1 ? LANDING : TREAD;
    const [x, z] = beside(foot, turn, 0, step * TREAD + depth / 2).map((metres) => +metres.toFixed(3));
    return { x, z, width: STAIR_WIDTH, depth, top: (step + 1) * RISE, turn };
  });
}
