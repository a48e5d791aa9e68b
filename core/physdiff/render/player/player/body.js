import * as three from "vendor/three.js";
import { colour } from "player/dom.js";

/** A character with its animation. */
export class Body extends three.Group {
  /** `glb` is in base 64. */
  static async load(glb) {
    const text = atob(glb);
    const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
    const gltf = await new three.GLTFLoader().parseAsync(bytes.buffer, "").catch((error) => {
      throw new Error(`The body cannot be shown: ${error.message}`);
    });
    return new Body(gltf);
  }

  constructor(gltf) {
    super();
    this.add(gltf.scene);
    this.updateMatrixWorld(true);
    this.height = new three.Box3().setFromObject(this).getSize(new three.Vector3()).y; // at rest
    this.forces = gltf.scene.userData.physdiff.ground_forces;
    this.action = new three.AnimationMixer(gltf.scene).clipAction(gltf.animations[0]).play();
    this.traverse((node) => {
      node.castShadow = true;
      node.frustumCulled = false; // a skinned mesh's bounds are those of one pose, which the body soon leaves
      if (node.material?.metalness) node.material.metalness *= 0.3; // with nothing to reflect, metal is black
    });
  }

  /** Makes it see-through, and sets it a little further off, so that it shows only where it differs from a body. */
  asGhost() {
    const material = new three.MeshLambertMaterial({ color: colour("moved"), transparent: true, opacity: 0.4 });
    Object.assign(material, { polygonOffset: true, polygonOffsetFactor: 2, polygonOffsetUnits: 2 });
    this.traverse((node) => node.isMesh && Object.assign(node, { material, castShadow: false }));
    return this;
  }

  pose(seconds) {
    this.action.time = seconds;
    this.action.getMixer().update(0);
  }
}
