import * as three from "vendor/three.js";
import { Body } from "player/body.js";
import { colour } from "player/dom.js";
import { Footprint, tiles } from "player/floor.js";
import { props } from "player/props.js";

const TALLEST = 1.75; // metres, of a body that fits the view of one of size 1

/** One take in 3D: its body and its boxes, on a lit floor. */
export class TakeScene extends three.Scene {
  focus = new three.Vector3(); // the point on the floor that the camera follows
  #traveller = new three.Group(); // all that each lap of a loop carries on
  #laps = 0;
  #draft = new three.Group();

  static async load(take) {
    const [body, ghost] = await Promise.all([Body.load(take.glb), take.ghost && Body.load(take.ghost.glb)]);
    return new TakeScene(take, body, ghost?.asGhost());
  }

  constructor(take, body, ghost) {
    super();
    Object.assign(this, { take, body, ghost });
    this.background = new three.Color(colour("sky"));
    this.fog = new three.Fog(this.background);
    this.floor = tiles();
    // A cartoon's head or helmet can be far above its bones.
    this.size = Math.min(Math.max(body.height / TALLEST, take.size), 3 * take.size);
    this.sun = sun(this.size);
    this.footprints = ["left", "right"].map((side) => new Footprint(side, take.size));
    this.#traveller.add(body, ...(ghost ? [ghost] : []), ...this.footprints);
    this.add(this.#traveller, props(take), this.floor, this.sun, this.sun.target);
    this.add(new three.HemisphereLight(0xffffff, 0x8a93a6, 1.9));
  }

  /** `frame` may be fractional. `options` says whether the camera follows, and whether forces and the ghost show. */
  pose({ frame, laps }, options) {
    const { fps, frames, focus, soles, planted, boxes } = this.take;
    const whole = Math.floor(frame);
    const next = Math.min(whole + 1, frames - 1);
    this.#carry(options.follow && !boxes.length ? laps : 0); // or it would leave the camera, or its boxes, behind
    this.body.pose(frame / fps);
    if (this.ghost) {
      this.ghost.visible = options.ghost;
      this.ghost.pose(frame / fps);
    }
    this.focus.fromArray(focus[whole]).lerp(new three.Vector3(...focus[next]), frame - whole);
    this.#traveller.localToWorld(this.focus);
    this.footprints.forEach((footprint, side) => {
      const down = planted[side].some(([start, stop]) => start <= whole && whole < stop);
      footprint.place(soles[whole][side], down, options.forces && this.body.forces?.[whole][side]);
    });
  }

  /** Shows props that are still being laid out, or none. */
  sketch(draft) {
    free(this.#draft.removeFromParent());
    this.add((this.#draft = draft ? props(draft, true) : new three.Group()));
  }

  /** Keeps the floor and the fog around the camera, and the sun behind its shoulder as it first stood. */
  surround(camera, distance, azimuth) {
    this.floor.position.set(Math.round(camera.position.x), 0, Math.round(camera.position.z));
    this.fog.near = distance + 1;
    this.fog.far = 2 * distance + 10;
    this.sun.target.position.copy(this.focus);
    this.sun.position.setFromSphericalCoords(10, 0.65, azimuth + 0.9).add(this.focus);
  }

  dispose() {
    this.sun.dispose();
    free(this);
  }

  /** Puts the body where this many laps have taken it, so that each begins where the last one ended. */
  #carry(laps) {
    const { position, rotation } = this.#traveller;
    if (laps < this.#laps) this.#laps = position.x = position.z = rotation.y = 0;
    for (; this.#laps < laps; this.#laps++) {
      position.add(new three.Vector3(...this.take.lap.shift).applyEuler(rotation));
      rotation.y += this.take.lap.turn;
    }
  }
}

/** Frees an object's memory on the graphics card. */
function free(object) {
  object.traverse((node) => {
    node.geometry?.dispose();
    node.skeleton?.dispose();
    for (const material of [node.material ?? []].flat()) {
      for (const value of Object.values(material)) if (value?.isTexture) value.dispose();
      material.dispose();
    }
  });
}

function sun(size) {
  const light = new three.DirectionalLight(0xffffff, 1.6);
  const reach = 2.2 * size;
  light.castShadow = true;
  light.shadow.mapSize.set(1024, 1024);
  light.shadow.radius = 2.5;
  light.shadow.normalBias = 0.01; // or a box would be striped by its own shadow
  Object.assign(light.shadow.camera, { left: -reach, right: reach, top: reach, bottom: -reach, far: 30 });
  return light;
}
