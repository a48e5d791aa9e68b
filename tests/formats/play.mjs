// Prints what Khronos's validator and three.js make of a GLB file.
// Arguments: node_modules, the file, its frame rate, and the number of the clip to play.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const [modules, path, fps, number] = process.argv.slice(2);
const load = (name) => import(pathToFileURL(`${modules}/three/${name}`));
const three = await load("build/three.module.js");
const { GLTFLoader } = await load("examples/jsm/loaders/GLTFLoader.js");
const bytes = new Uint8Array(readFileSync(path));
const { issues } = await createRequire(`${modules}/`)("gltf-validator").validateBytes(bytes);

const noTextures = () => ({ name: "none", loadTexture: async () => new three.Texture() });
const gltf = await new GLTFLoader().register(noTextures).parseAsync(bytes.buffer, "");
const clip = gltf.animations[number];
const mixer = new three.AnimationMixer(gltf.scene);
Object.assign(mixer.clipAction(clip), { loop: three.LoopOnce, clampWhenFinished: true }).play();

const [joints, lowest, point] = [{}, [], new three.Vector3()];
for (let frame = 0; frame <= Math.round(clip.duration * fps); frame++) {
  mixer.setTime(frame / fps);
  gltf.scene.updateMatrixWorld(true);
  lowest.push(new three.Box3().setFromObject(gltf.scene, true).min.y);
  gltf.scene.traverse((node) => {
    if (node.isBone) (joints[node.userData.name] ??= []).push(node.getWorldPosition(point).toArray());
  });
}
const faults = issues.messages.filter((each) => each.severity < 2).map((each) => `${each.code} at ${each.pointer}`);
const boxes = (gltf.scene.getObjectByName("Boxes")?.children ?? []).map((box) => new three.Box3().setFromObject(box));
const corners = boxes.map((box) => [box.min.toArray(), box.max.toArray()]);
const clips = gltf.animations.map((each) => each.name);
console.log(JSON.stringify({ faults, joints, lowest, boxes: corners, extras: gltf.scene.userData, clips }));
