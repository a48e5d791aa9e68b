/** The time that all takes share, as a frame number. It is whole when paused, and fractional while playing. */
export class Clock {
  frame = 0;
  frames = 1;
  fps = 30;
  speed = 1;
  playing = false;
  loops = false; // the last frame is the first again, so a lap is one frame shorter
  laps = 0; // since the time was last set
  #then = null;

  constructor(onChange) {
    this.onChange = onChange;
  }

  /** Starts over, at the first take's frame rate and for the longest one's length. */
  fit(takes) {
    const [{ fps }] = takes;
    const frames = Math.max(...takes.map((take) => Math.round((take.frames * fps) / take.fps)));
    Object.assign(this, { fps, frames, frame: 0, laps: 0, loops: takes.every((take) => take.lap) });
  }

  play(playing) {
    this.playing = playing;
    this.#then = null;
    this.frame = Math.floor(this.frame);
    this.onChange();
  }

  /** Pauses at a frame. */
  seek(frame) {
    this.frame = Math.min(Math.max(frame, 0), this.frames - 1);
    this.laps = 0;
    this.play(false);
  }

  step(frames) {
    this.seek(Math.floor(this.frame) + frames);
  }

  /** `now` is in milliseconds. The end leads back to the start. */
  advance(now) {
    if (!this.playing) return;
    const reached = this.frame + ((now - (this.#then ?? now)) / 1000) * this.fps * this.speed;
    this.laps += Math.floor(reached / this.#period);
    this.frame = reached % this.#period;
    this.#then = now;
    this.onChange();
  }

  /** A take's own frame, and its laps so far. One that is shorter than the others waits at its end, or loops. */
  timeOf(take) {
    const [rate, last] = [take.fps / this.fps, take.frames - 1];
    if (!this.loops) return { frame: Math.min(this.frame * rate, last), laps: 0 };
    const elapsed = (this.laps * this.#period + this.frame) * rate;
    const laps = Math.max(Math.ceil(elapsed / last) - 1, 0);
    return { frame: Math.min(elapsed - laps * last, last), laps };
  }

  get #period() {
    return this.loops ? this.frames - 1 : this.frames;
  }
}
