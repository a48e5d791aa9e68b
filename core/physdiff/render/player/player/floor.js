// The floor, and what is drawn on it.
import * as three from "vendor/three.js";
import { colour } from "player/dom.js";

const WIDTH = 400; // metres; the fog hides the edge
const FORCE_SCALE = 1 / 900; // metres of arrow for each newton
const RING_LIFT = 0.003; // metres, so that it cannot flicker against what it lies on

/** Half-metre tiles. It looks the same when moved by whole metres. */
export function tiles() {
  const canvas = Object.assign(document.createElement("canvas"), { width: 256, height: 256 });
  const pen = canvas.getContext("2d");
  for (const [x, y] of [[0, 0], [0, 1], [1, 0], [1, 1]]) {
    pen.fillStyle = colour(x === y ? "tile" : "other-tile");
    pen.fillRect(128 * x, 128 * y, 128, 128);
  }
  const map = new three.CanvasTexture(canvas);
  map.wrapS = map.wrapT = three.RepeatWrapping;
  map.colorSpace = three.SRGBColorSpace;
  map.anisotropy = 4;
  map.repeat.set(WIDTH, WIDTH);
  const floor = new three.Mesh(level(new three.PlaneGeometry(WIDTH, WIDTH, 40, 40)), new three.MeshLambertMaterial({ map }));
  floor.receiveShadow = true;
  floor.renderOrder = -2;
  return floor;
}

/** The path that was asked for: a ribbon, with a disc at each waypoint, and an arrowhead at each that has a facing. */
export function path({ curve, waypoints }) {
  const corners = curve.slice(1).flatMap(([x, z], index) => {
    const [fromX, fromZ] = curve[index];
    const side = new three.Vector3(z - fromZ, 0, fromX - x).setLength(0.02);
    const corner = (x, z, sign) => [x + sign * side.x, 0, z + sign * side.z];
    const [a, b, c, d] = [corner(fromX, fromZ, 1), corner(fromX, fromZ, -1), corner(x, z, -1), corner(x, z, 1)];
    return [a, b, c, a, c, d].flat();
  });
  const ribbon = new three.BufferGeometry().setAttribute("position", new three.BufferAttribute(Float32Array.from(corners), 3));
  const discs = waypoints.map(([x, z]) => level(new three.CircleGeometry(0.07, 24)).translate(x, 0, z));
  const heads = waypoints.filter(([, , degrees]) => degrees !== null).map(([x, z, degrees]) =>
    level(new three.CircleGeometry(0.09, 3)).translate(0.15, 0, 0).rotateY(((degrees - 90) * Math.PI) / 180).translate(x, 0, z),
  );
  return new three.Group().add(...[ribbon, ...discs, ...heads].map(paint));
}

/** A ring around a foot that is down, and an arrow for the floor's force on it. */
export class Footprint extends three.Group {
  constructor(side, size) {
    super();
    const material = new three.MeshBasicMaterial({ color: colour(side) });
    this.shaft = new three.Mesh(new three.CylinderGeometry(0.009, 0.009, 1, 8).translate(0, 0.5, 0), material);
    this.tip = new three.Mesh(new three.ConeGeometry(0.03, 0.08, 12), material);
    this.arrow = new three.Group().add(this.shaft, this.tip);
    material.depthTest = false; // the arrow runs inside the leg
    this.shaft.renderOrder = this.tip.renderOrder = 1;
    const ring = level(new three.RingGeometry(0.145 * size, 0.165 * size, 40)).translate(0, RING_LIFT, 0);
    this.add(new three.Mesh(ring, new three.MeshBasicMaterial({ color: colour(side) })), this.arrow);
  }

  place(point, down, force) {
    this.position.fromArray(point);
    this.visible = down;
    this.arrow.visible = Boolean(force);
    if (!force) return;
    const arrow = new three.Vector3(...force).multiplyScalar(FORCE_SCALE);
    this.shaft.scale.y = this.tip.position.y = arrow.length();
    this.arrow.quaternion.setFromUnitVectors(this.up, arrow.normalize());
  }
}

function level(geometry) {
  return geometry.rotateX(-Math.PI / 2);
}

/** Drawn after the floor and before the body, without depth, so that it cannot flicker against the floor. */
function paint(geometry) {
  const material = new three.MeshBasicMaterial({ color: colour("path"), side: three.DoubleSide, depthTest: false });
  return Object.assign(new three.Mesh(geometry, material), { renderOrder: -1 });
}
