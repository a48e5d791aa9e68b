/** The time that all takes share, as a frame number. It is whole when paused, and fractional while playing. */
export class Clock {
  frame = 0;
  frames = 1;
  fps = 30;
  speed = 1;
  playing = false;
  #then = null;

  constructor(onChange) {
    this.onChange = onChange;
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
    this.play(false);
  }

  step(frames) {
    this.seek(Math.floor(this.frame) + frames);
  }

  /** `now` is in milliseconds. The end leads back to the start. */
  advance(now) {
    if (!this.playing) return;
    this.frame = (this.frame + ((now - (this.#then ?? now)) / 1000) * this.fps * this.speed) % this.frames;
    this.#then = now;
    this.onChange();
  }
}
