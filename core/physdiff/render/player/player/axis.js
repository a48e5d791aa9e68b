import { element } from "player/dom.js";
import { lanes } from "player/lanes.js";

export const ZOOMED_SECONDS = 20; // in view at once
const EDGE_SPEED = 6; // pixels scrolled each second, for each pixel that a drag is past the edge
const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600];

/** The time axis: a ruler and lanes to scrub on, and the playhead. */
export class Axis {
  #pointer = null; // its x, while it scrubs
  #drawn = ""; // the time and the zoom

  constructor(root, clock) {
    this.clock = clock;
    this.part = (selector) => root.querySelector(selector);
    this.slider = this.part("input");
    this.slider.oninput = () => clock.seek(this.slider.valueAsNumber);
    const sheet = this.part(".sheet");
    sheet.onpointerdown = (event) => {
      if (event.button) return;
      sheet.setPointerCapture(event.pointerId);
      this.#scrub(event.clientX);
      requestAnimationFrame((now) => this.#creep(now, now));
    };
    sheet.onpointermove = (event) => this.#pointer !== null && this.#scrub(event.clientX);
    sheet.onlostpointercapture = () => (this.#pointer = null);
    new ResizeObserver(() => this.#rule()).observe(sheet);
  }

  show(takes) {
    const rows = lanes(takes, this.clock.frames / this.clock.fps);
    this.part(".labels").replaceChildren(...rows.map(([label, lane]) => element("div", lane.classList.value, label)));
    this.part(".lanes").replaceChildren(...rows.map(([, lane]) => lane));
    this.slider.max = this.clock.frames - 1;
    this.#rule();
  }

  draw(zoomed) {
    const { frame, frames, fps, playing } = this.clock;
    const [view, sheet] = [this.part(".window"), this.part(".sheet")];
    sheet.style.width = zoomed ? `${(100 * frames) / fps / ZOOMED_SECONDS}%` : "";
    const x = (frame / frames) * sheet.clientWidth;
    this.part(".playhead").style.transform = `translateX(${x}px)`;
    this.slider.value = Math.floor(frame);

    const isNew = this.#drawn !== (this.#drawn = `${frame} ${zoomed}`);
    const [isBefore, isAfter] = [x < view.scrollLeft, x > view.scrollLeft + view.clientWidth];
    if (!isNew || this.#pointer !== null || !(isBefore || isAfter)) return;
    view.scrollLeft = x - (playing || isBefore ? 0.1 : 0.9) * view.clientWidth; // playing turns a page
  }

  /** Seeks to the time under the pointer, or to the nearest that is in view. */
  #scrub(x) {
    const [view, sheet] = [".window", ".sheet"].map((selector) => this.part(selector).getBoundingClientRect());
    const inView = Math.min(Math.max(x, view.left), view.right);
    this.#pointer = x;
    this.clock.seek(((inView - sheet.left) / sheet.width) * this.clock.frames);
  }

  /** Scrolls steadily for as long as a drag is held past an edge. The times are in milliseconds. */
  #creep(then, now) {
    if (this.#pointer === null) return;
    const view = this.part(".window");
    const { left, right } = view.getBoundingClientRect();
    const past = Math.max(this.#pointer - right, 0) + Math.min(this.#pointer - left, 0);
    if (past) {
      const seconds = Math.min((now - then) / 1000, 0.05); // a slow frame must not make it leap
      view.scrollLeft += Math.sign(past) * Math.ceil(Math.abs(past) * EDGE_SPEED * seconds);
      this.#scrub(this.#pointer);
    }
    requestAnimationFrame((next) => this.#creep(now, next));
  }

  #rule() {
    const seconds = this.clock.frames / this.clock.fps;
    const pixelsPerSecond = this.part(".sheet").clientWidth / seconds;
    const step = TICK_SECONDS.find((each) => each * pixelsPerSecond > 56) ?? seconds;
    const ticks = Array.from({ length: Math.ceil(seconds / step - 0.5) }, (_, index) => {
      const tick = element("span", "", seconds < 60 ? `${+(index * step).toFixed(1)} s` : minutes(index * step));
      tick.style.left = `${(100 * index * step) / seconds}%`;
      return tick;
    });
    this.part(".ticks").replaceChildren(...ticks);
  }
}

function minutes(seconds) {
  return `${Math.floor(seconds / 60)}:${String(Math.round(seconds % 60)).padStart(2, "0")}`;
}
