import * as three from "vendor/three.js";

const FIELD = 30; // degrees, over the pane's height unless the pane is narrow
const NARROWEST_PANE = 0.5; // its width over its height; narrower ones go in two rows

/** Draws scenes side by side on one canvas. They share one orbit, which each pane carries along with its body. */
export class Stage {
  scenes = [];
  columns = 1;
  #isMoved = false; // by the user, whose view then stays from take to take
  #anchors = []; // where each pane's orbit is centred
  #overview = null; // a circle of the floor to keep in view, in place of following the body
  #camera = new three.PerspectiveCamera(FIELD, 1, 0.1, 300);

  constructor(canvas, onChange) {
    try {
      this.renderer = new three.WebGLRenderer({ canvas, antialias: true, alpha: true });
    } catch {
      throw new Error("This browser cannot show 3D: it has no WebGL 2, or that is turned off.");
    }
    this.renderer.shadowMap.enabled = true;
    this.renderer.setScissorTest(true);
    this.orbit = new three.OrbitControls(this.#camera.clone(), canvas);
    Object.assign(this.orbit, { minDistance: 0.8, maxDistance: 60, maxPolarAngle: Math.PI / 2 + 0.1 });
    this.orbit.addEventListener("change", onChange);
    this.orbit.addEventListener("start", () => (this.#isMoved = true));
    canvas.addEventListener("webglcontextrestored", onChange);
    new ResizeObserver(onChange).observe(canvas);
  }

  show(scenes) {
    for (const scene of this.scenes) scene.dispose();
    this.scenes = scenes;
    this.#anchors = scenes.map(({ take }) => new three.Vector3(...take.focus[0]));
    if (!this.#isMoved) this.reset();
  }

  sketch(draft) {
    for (const scene of this.scenes) scene.sketch(draft);
    this.#overview = draft && circleAround(draft.extent);
    if (this.scenes.length && !this.#isMoved) this.reset();
  }

  /** Views the body from its front and right, as it first stands. An overview is from behind, like a floor plan. */
  reset() {
    const [{ size, take: { heading } }] = this.scenes;
    this.#isMoved = false;
    const [distance, tilt] = this.#overview ? [4.6 * (size + this.#overview.radius), 1.05] : [4.6 * size, 1.35];
    this.azimuth = this.#overview ? Math.PI + 0.4 : heading - 0.8;
    this.orbit.target.set(0, 0.92 * size, 0);
    this.orbit.object.position.setFromSphericalCoords(distance, tilt, this.azimuth).add(this.orbit.target);
    this.orbit.update();
  }

  /** Orbits to the right and downwards, in radians, and goes `further` times as far away. */
  turn(right, down, further = 1) {
    const { target, object: { position } } = this.orbit;
    const { radius, phi, theta } = new three.Spherical().setFromVector3(position.sub(target));
    position.setFromSphericalCoords(radius * further, Math.max(phi + down, 0.01), theta + right).add(target);
    this.#isMoved = true;
    this.orbit.update();
  }

  /** Moves the view across the screen, in metres. */
  pan(right, up) {
    const shift = new three.Vector3(right, up, 0).applyQuaternion(this.orbit.object.quaternion);
    this.orbit.target.add(shift);
    this.orbit.object.position.add(shift);
    this.#isMoved = true;
    this.orbit.update();
  }

  draw(follow) {
    const { renderer, orbit } = this;
    const { clientWidth: width, clientHeight: height } = renderer.domElement;
    const size = [width, height, Math.min(devicePixelRatio, 2)];
    if (String(size) !== String(this.size)) renderer.setDrawingBufferSize(...(this.size = size));

    const camera = this.#camera;
    const count = this.scenes.length;
    const columns = (this.columns = width / count / height < NARROWEST_PANE ? Math.min(count, 2) : count);
    const rows = Math.ceil(count / columns);
    const pane = [width / columns, height / rows];
    camera.aspect = pane[0] / pane[1];
    camera.zoom = Math.min(1, camera.aspect / 0.65);
    camera.updateProjectionMatrix();
    camera.quaternion.copy(orbit.object.quaternion);
    this.scenes.forEach((scene, index) => {
      if (follow) this.#anchors[index].copy(scene.focus);
      camera.position.addVectors(orbit.object.position, this.#overview?.centre ?? this.#anchors[index]);
      scene.surround(camera, camera.position.distanceTo(scene.focus), this.azimuth);
      const corner = [(index % columns) * pane[0], (rows - 1 - Math.floor(index / columns)) * pane[1]];
      renderer.setViewport(...corner, ...pane);
      renderer.setScissor(...corner, ...pane);
      renderer.render(scene, camera);
    });
  }
}

/** The points are [x, z]. */
function circleAround(points) {
  const [x, z] = [0, 1].map((axis) => points.map((point) => point[axis])).map((values) => [Math.min(...values), Math.max(...values)]);
  return { centre: new three.Vector3((x[0] + x[1]) / 2, 0, (z[0] + z[1]) / 2), radius: Math.hypot(x[1] - x[0], z[1] - z[0]) / 2 };
}
