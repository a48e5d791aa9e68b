import * as three from "vendor/three.js";

const FIELD = 30; // degrees, over the pane's height unless the pane is narrow

/** Draws scenes side by side on one canvas. They share one orbit, which each pane carries along with its body. */
export class Stage {
  scenes = [];
  #anchors = []; // where each pane's orbit is centred
  #camera = new three.PerspectiveCamera(FIELD, 1, 0.1, 300);

  constructor(canvas, onChange) {
    try {
      this.renderer = new three.WebGLRenderer({ canvas, antialias: true });
    } catch {
      throw new Error("This browser cannot show 3D: it has no WebGL 2, or that is turned off.");
    }
    this.renderer.shadowMap.enabled = true;
    this.renderer.setScissorTest(true);
    this.orbit = new three.OrbitControls(this.#camera.clone(), canvas);
    Object.assign(this.orbit, { minDistance: 0.8, maxDistance: 60, maxPolarAngle: Math.PI / 2 + 0.1 });
    this.orbit.addEventListener("change", onChange);
    canvas.addEventListener("webglcontextrestored", onChange);
    new ResizeObserver(onChange).observe(canvas);
  }

  /** Starts with a view from the body's front and right. */
  show(scenes) {
    for (const scene of this.scenes) scene.dispose();
    this.scenes = scenes;
    this.#anchors = scenes.map(({ take }) => new three.Vector3(...take.focus[0]));
    const { size, heading } = scenes[0].take;
    this.azimuth = heading - 0.8;
    this.orbit.target.set(0, 0.92 * size, 0);
    this.orbit.object.position.setFromSphericalCoords(4.6 * size, 1.35, this.azimuth).add(this.orbit.target);
    this.orbit.update();
  }

  draw(follow) {
    const { renderer, orbit } = this;
    const { clientWidth: width, clientHeight: height } = renderer.domElement;
    const size = [width, height, Math.min(devicePixelRatio, 2)];
    if (String(size) !== String(this.size)) renderer.setDrawingBufferSize(...(this.size = size));

    const camera = this.#camera;
    const pane = width / this.scenes.length;
    camera.aspect = pane / height;
    camera.zoom = Math.min(1, camera.aspect / 0.65);
    camera.updateProjectionMatrix();
    camera.quaternion.copy(orbit.object.quaternion);
    this.scenes.forEach((scene, index) => {
      if (follow) this.#anchors[index].copy(scene.focus);
      camera.position.addVectors(orbit.object.position, this.#anchors[index]);
      scene.surround(camera, camera.position.distanceTo(scene.focus), this.azimuth);
      renderer.setViewport(index * pane, 0, pane, height);
      renderer.setScissor(index * pane, 0, pane, height);
      renderer.render(scene, camera);
    });
  }
}
