import { element } from "player/dom.js";
import { lanes } from "player/lanes.js";

export const ZOOMED_SECONDS = 20; // in view at once
const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600];

/** The time axis: a ruler and lanes to scrub on, and the playhead. */
export class Axis {
  constructor(root, clock) {
    this.clock = clock;
    this.part = (selector) => root.querySelector(selector);
    this.slider = this.part("input");
    this.slider.oninput = () => clock.seek(this.slider.valueAsNumber);
    const area = this.part(".lanes");
    const scrub = (event) => {
      const { left, width } = area.getBoundingClientRect();
      clock.seek(((event.clientX - left) / width) * clock.frames);
    };
    area.onpointerdown = (event) => {
      area.setPointerCapture(event.pointerId);
      scrub(event);
    };
    area.onpointermove = (event) => area.hasPointerCapture(event.pointerId) && scrub(event);
    new ResizeObserver(() => this.#rule()).observe(area);
  }

  show(takes) {
    const rows = lanes(takes, this.clock.frames / this.clock.fps);
    this.part(".labels").replaceChildren(...rows.map(([label, lane]) => element("div", lane.classList.value, label)));
    this.part(".lanes").replaceChildren(...rows.map(([, lane]) => lane));
    this.slider.max = this.clock.frames;
    this.#rule();
  }

  draw(zoomed) {
    const { frame, frames, fps } = this.clock;
    const [view, sheet] = [this.part(".window"), this.part(".sheet")];
    sheet.style.width = zoomed ? `${(100 * frames) / fps / ZOOMED_SECONDS}%` : "";
    const x = (frame / frames) * sheet.clientWidth;
    this.part(".playhead").style.transform = `translateX(${x}px)`;
    if (x < view.scrollLeft || x > view.scrollLeft + view.clientWidth) view.scrollLeft = x - 0.1 * view.clientWidth;
    this.slider.value = Math.floor(frame);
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
