// What stands on the floor: boxes, and the points that hands, feet and eyes are to reach.
import * as three from "vendor/three.js";
import { colour } from "player/dom.js";
import { path } from "player/floor.js";

/** A group of boxes, targets and a path, as playback.py gives them. A `draft`, not yet asked for, is see-through. */
export function props({ boxes, targets, path: asked }, draft = false) {
  const group = new three.Group();
  for (const each of boxes) group.add(box(each, draft));
  for (const point of targets) group.add(target(point));
  return asked ? group.add(path(asked)) : group;
}

function box({ center_m, size_m, heading_degrees }, draft) {
  const geometry = new three.BoxGeometry(...size_m);
  const finish = draft ? { color: colour("path"), transparent: true, opacity: 0.2 } : { color: colour("box") };
  const mesh = new three.Mesh(geometry, new three.MeshLambertMaterial({ ...finish, polygonOffset: true, polygonOffsetFactor: draft ? 0 : 1 }));
  const line = new three.LineBasicMaterial({ color: colour(draft ? "path" : "box-edge") });
  mesh.position.fromArray(center_m);
  mesh.rotation.y = (heading_degrees * Math.PI) / 180;
  mesh.castShadow = mesh.receiveShadow = !draft;
  return mesh.add(new three.LineSegments(new three.EdgesGeometry(geometry), line));
}

function target(point) {
  const ball = new three.SphereGeometry(0.04, 16, 12).translate(...point);
  return new three.Mesh(ball, new three.MeshBasicMaterial({ color: colour("path") }));
}
