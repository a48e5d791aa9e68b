import * as three from "vendor/three.js";
import { colour } from "player/dom.js";
import { Footprint, path, tiles } from "player/floor.js";

/** One take in 3D: its body on a lit floor. */
export class TakeScene extends three.Scene {
  focus = new three.Vector3(); // the point on the floor that the camera follows

  static async load(take) {
    const text = atob(take.glb);
    const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
    const gltf = await new three.GLTFLoader().parseAsync(bytes.buffer, "").catch((error) => {
      throw new Error(`The body cannot be shown: ${error.message}`);
    });
    return new TakeScene(take, gltf);
  }

  constructor(take, gltf) {
    super();
    this.take = take;
    this.contacts = gltf.scene.userData.physdiff.contacts;
    this.forces = gltf.scene.userData.physdiff.ground_forces;
    this.action = new three.AnimationMixer(gltf.scene).clipAction(gltf.animations[0]).play();
    gltf.scene.traverse((node) => {
      node.castShadow = true;
      node.frustumCulled = false; // a skinned mesh's bounds are those of one pose, which the body soon leaves
      if (node.material?.metalness) node.material.metalness *= 0.3; // with nothing to reflect, metal is black
    });

    this.background = new three.Color(colour("sky"));
    this.fog = new three.Fog(this.background);
    this.floor = tiles();
    this.sun = sun(take.size);
    this.footprints = ["left", "right"].map((side) => new Footprint(side, take.size));
    this.add(gltf.scene, this.floor, this.sun, this.sun.target, ...this.footprints);
    this.add(new three.HemisphereLight(0xffffff, 0x8a93a6, 1.9));
    if (take.path) this.add(path(take.path));
  }

  /** `frame` may be fractional. */
  pose(frame, showForces) {
    const { fps, frames, focus, soles } = this.take;
    const whole = Math.floor(frame);
    const next = Math.min(whole + 1, frames - 1);
    this.action.time = Math.min(frame, next) / fps;
    this.action.getMixer().update(0);
    this.focus.fromArray(focus[whole]).lerp(new three.Vector3(...focus[next]), frame - whole);
    this.footprints.forEach((footprint, side) => {
      footprint.place(soles[whole][side], this.contacts[whole][side], showForces && this.forces?.[whole][side]);
    });
  }

  /** Keeps the floor and the fog around the camera, and the sun behind its shoulder as it first stood. */
  surround(camera, distance, azimuth) {
    this.floor.position.set(Math.round(camera.position.x), 0, Math.round(camera.position.z));
    this.fog.near = distance + 1;
    this.fog.far = 2 * distance + 10;
    this.sun.target.position.copy(this.focus);
    this.sun.position.setFromSphericalCoords(10, 0.65, azimuth + 0.9).add(this.focus);
  }

  /** Frees its memory on the graphics card. */
  dispose() {
    this.sun.dispose();
    this.traverse((node) => {
      node.geometry?.dispose();
      node.skeleton?.dispose();
      for (const material of [node.material ?? []].flat()) {
        for (const value of Object.values(material)) if (value?.isTexture) value.dispose();
        material.dispose();
      }
    });
  }
}

function sun(size) {
  const light = new three.DirectionalLight(0xffffff, 1.6);
  const reach = 2.2 * size;
  light.castShadow = true;
  light.shadow.mapSize.set(1024, 1024);
  light.shadow.radius = 2.5;
  Object.assign(light.shadow.camera, { left: -reach, right: reach, top: reach, bottom: -reach, far: 30 });
  return light;
}
