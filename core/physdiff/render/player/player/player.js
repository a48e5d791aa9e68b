import { Axis, ZOOMED_SECONDS } from "player/axis.js";
import { describeFrame, pane, report } from "player/captions.js";
import { Clock } from "player/clock.js";
import { listenToKeys } from "player/keys.js";
import { TakeScene } from "player/scene.js";
import { Stage } from "player/stage.js";

/** Plays takes (see playback.py) side by side. It draws only on a change. */
export class Player {
  #takes = [];
  #waiting = false;
  #draft = null;
  #shows = 0;
  #followed = true;

  constructor(root) {
    const redraw = () => this.#redraw();
    root.classList.add("player");
    root.hidden = true;
    root.replaceChildren(document.querySelector("#player-parts").content.cloneNode(true));
    this.root = root;
    this.part = (selector) => root.querySelector(selector);
    const clock = (this.clock = new Clock(redraw));
    this.stage = new Stage(this.part("canvas"), redraw);
    this.axis = new Axis(this.part(".axis"), clock);

    this.part(".play").onclick = () => clock.play(!clock.playing);
    this.part(".back").onclick = () => clock.step(-1);
    this.part(".forward").onclick = () => clock.step(1);
    this.part(".speed").onchange = (event) => (clock.speed = Number(event.target.value));
    this.part(".options").onchange = redraw;
    listenToKeys(clock, this.stage, (option) => this.part(`.${option}`).click());
  }

  /** Returns each take's pane, or none if other takes were asked for while these loaded. */
  async show(takes) {
    const turn = ++this.#shows;
    const scenes = await Promise.all(takes.map(TakeScene.load));
    if (turn !== this.#shows) return [];
    const panes = takes.map(pane);
    const { clock } = this;
    this.#takes = takes;
    this.root.hidden = false;
    clock.fit(takes);
    this.stage.show(scenes);
    this.sketch(this.#draft);
    this.axis.show(takes);
    this.part(".panes").replaceChildren(...panes);
    this.part(".reports").replaceChildren(...takes.map((take) => report(take, takes.length > 1)));
    this.#offer("forces", scenes.some((scene) => scene.body.forces));
    this.#offer("ghost", scenes.some((scene) => scene.ghost));
    this.#offer("zoom", clock.frames / clock.fps > ZOOMED_SECONDS);
    for (const key of this.part(".legend").children) {
      const asked = takes.some((take) => take.path || take.targets.length);
      key.hidden = !(key.className === "path" ? asked : this.part(`.lanes .${key.className}`));
    }
    clock.play(clock.frames > 2 && !matchMedia("(prefers-reduced-motion: reduce)").matches); // two frames are a pose
    return panes;
  }

  hide() {
    this.#shows++;
    this.#takes = [];
    this.root.hidden = true;
  }

  /** Shows boxes, targets and a path that are still being laid out, and all the floor in their `extent`. Null takes them away. */
  sketch(draft) {
    this.#draft = draft;
    this.stage.sketch(draft);
    this.#redraw();
  }

  focus() {
    this.part(".play").focus({ preventScroll: true });
  }

  #offer(option, useful) {
    this.part(`.${option}`).parentElement.hidden = !useful;
  }

  #isOn(option) {
    const box = this.part(`.${option}`);
    return box.checked && !box.parentElement.hidden;
  }

  #redraw() {
    if (this.#waiting) return;
    this.#waiting = true;
    requestAnimationFrame((now) => {
      this.#waiting = false;
      if (!this.#takes.length) return;
      this.clock.advance(now);
      this.#draw();
    });
  }

  #draw() {
    const { frame, frames, fps, playing } = this.clock;
    const whole = Math.floor(frame);
    const options = { follow: this.#isOn("follow"), forces: this.#isOn("forces"), ghost: this.#isOn("ghost") };
    const captions = this.root.querySelectorAll(".now");
    this.stage.scenes.forEach((scene, index) => {
      const time = this.clock.timeOf(scene.take);
      scene.pose(time, options);
      captions[index].replaceChildren(...describeFrame(scene.take, Math.floor(time.frame)));
    });
    this.stage.draw(options.follow || this.#followed); // once more, since a loop is then back on its first lap
    this.#followed = options.follow;
    this.axis.draw(this.#isOn("zoom"));
    this.part(".panes").style.setProperty("--columns", this.stage.columns);
    this.part(".play").ariaLabel = playing ? "Pause" : "Play";
    this.part(".time").textContent = `${(whole / fps).toFixed(2)} / ${(frames / fps).toFixed(2)} s · frame ${whole}`;
  }
}
