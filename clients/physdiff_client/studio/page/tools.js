// What the mouse does on the floor plan. A gesture starts at a place, and returns what to do with each later one.
import { bearing, beside, distance, flight } from "page/layout.js";

const WAYPOINT_SPACING = 0.8; // metres, along a path that is drawn freehand
const LEAST_SIDE = 0.1; // of a box that is dragged out

/** Each tool's kind of row, its hint, and the gesture that adds such rows. */
export const TOOLS = {
  path: {
    kind: "path",
    hint: "Click or draw to add waypoints. A waypoint's handle sets its facing.",
    begin(rows, start) {
      let [last, index] = [start, rows.add(start)];
      let isSettled = true; // or else the last waypoint is still under the pointer
      return (place) => {
        if (isSettled && distance(last, place) < WAYPOINT_SPACING / 2) return;
        if (isSettled) index = rows.add();
        rows.change(index, place);
        if ((isSettled = distance(last, place) >= WAYPOINT_SPACING)) last = place;
      };
    },
  },
  box: {
    kind: "boxes",
    hint: "Click for a seat, or drag out a box. Shift-drag moves them all.",
    begin(rows, start) {
      const index = rows.add(start);
      return ({ x, z }) => {
        const [width, depth] = [Math.abs(x - start.x), Math.abs(z - start.z)];
        if (Math.min(width, depth) >= LEAST_SIDE) rows.change(index, { x: (x + start.x) / 2, z: (z + start.z) / 2, width, depth });
      };
    },
  },
  stairs: {
    kind: "boxes",
    hint: "Drag from the foot of the stairs to the top. Shift-drag moves all boxes.",
    begin(rows, start) {
      const others = rows.values;
      const build = (place) => (rows.values = [...others, ...flight(start, place)]);
      build(start);
      return build;
    },
  },
  target: {
    kind: "targets",
    hint: "Click to add a target, and give its part, height and time in the form.",
    begin(rows, start) {
      const index = rows.add(start);
      return (place) => rows.change(index, place);
    },
  },
};

/** The gesture that moves these items together. */
export function moving(rows, items, start) {
  return (place) => {
    for (const { index, x, z } of items) rows.change(index, { x: x + place.x - start.x, z: z + place.z - start.z });
  };
}

/** The gesture of an item's handle: "facing", "turn" or "size". */
export function adjusting(rows, item, grip) {
  return (place) => {
    if (grip !== "size") return rows.change(item.index, { [grip]: bearing(item, place) });
    const own = beside({ x: 0, z: 0 }, -item.turn, place.x - item.x, place.z - item.z);
    const [width, depth] = own.map((half) => Math.max(+Math.abs(2 * half).toFixed(2), LEAST_SIDE));
    rows.change(item.index, { width, depth });
  };
}
