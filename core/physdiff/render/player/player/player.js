import { Axis, ZOOMED_SECONDS } from "player/axis.js";
import { describeFrame, pane, report } from "player/captions.js";
import { Clock } from "player/clock.js";
import { TakeScene } from "player/scene.js";
import { Stage } from "player/stage.js";

/** Plays takes (see take.py) of one frame rate side by side, for the shortest's length. It draws only on a change. */
export class Player {
  #takes = [];
  #waiting = false;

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
    addEventListener("keydown", (event) => this.#press(event));
  }

  async show(takes) {
    const scenes = await Promise.all(takes.map(TakeScene.load));
    const [{ fps }] = (this.#takes = takes);
    const frames = Math.min(...takes.map((take) => take.frames));
    this.root.hidden = false;
    Object.assign(this.clock, { frame: 0, frames, fps });
    this.stage.show(scenes);
    this.axis.show(takes);
    this.part(".panes").replaceChildren(...takes.map(pane));
    this.part(".reports").replaceChildren(...takes.map(report));
    this.#offer(".forces", scenes.some((scene) => scene.forces));
    this.#offer(".zoom", frames / fps > ZOOMED_SECONDS);
    for (const key of this.part(".legend").children) {
      key.hidden = !(key.className === "path" ? takes[0].path : this.part(`.lanes .${key.className}`));
    }
    this.clock.play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  }

  focus() {
    this.part(".play").focus();
  }

  #offer(selector, useful) {
    this.part(selector).parentElement.hidden = !useful;
    this.part(selector).checked &&= useful;
  }

  #press(event) {
    const { clock } = this;
    const stride = event.shiftKey ? Math.round(clock.fps) : 1;
    const action = {
      " ": () => clock.play(!clock.playing),
      ArrowLeft: () => clock.step(-stride),
      ArrowRight: () => clock.step(stride),
      Home: () => clock.seek(0),
      End: () => clock.seek(Infinity),
    }[event.key];
    const fields = "select, input:not([type=range], [type=checkbox])";
    const taken = event.target.matches(event.key === " " ? `${fields}, button, summary, [type=checkbox]` : fields);
    if (!action || taken || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }

  #redraw() {
    if (this.#waiting || !this.#takes.length) return;
    this.#waiting = true;
    requestAnimationFrame((now) => {
      this.#waiting = false;
      this.clock.advance(now);
      this.#draw();
    });
  }

  #draw() {
    const { frame, frames, fps, playing } = this.clock;
    const whole = Math.floor(frame);
    for (const scene of this.stage.scenes) scene.pose(frame, this.part(".forces").checked);
    this.stage.draw(this.part(".follow").checked);
    this.axis.draw(this.part(".zoom").checked);
    this.root.querySelectorAll(".now").forEach((now, index) => now.replaceChildren(...describeFrame(this.#takes[index], whole)));
    this.part(".play").ariaLabel = playing ? "Pause" : "Play";
    this.part(".time").textContent = `${(whole / fps).toFixed(2)} / ${(frames / fps).toFixed(2)} s · frame ${whole}`;
  }
}
