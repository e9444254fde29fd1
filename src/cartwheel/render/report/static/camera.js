// Panning and zooming a sheet within a frame.

const MARGIN = 12;
const [LEAST_ZOOM, MOST_ZOOM] = [0.01, 2.5];

export class Camera {
  constructor(frame, sheet) {
    Object.assign(this, { frame, sheet, x: 0, y: 0, zoom: 1, isMoved: false });
    frame.addEventListener("pointerdown", (event) => this.drag(event));
    frame.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
  }

  zoomThatFits({ width, height }) {
    const { clientWidth, clientHeight } = this.frame;
    return Math.min(1, (clientWidth - 2 * MARGIN) / width, (clientHeight - 2 * MARGIN) / height);
  }

  fit(size) {
    const zoom = Math.max(LEAST_ZOOM, this.zoomThatFits(size));
    this.move((this.frame.clientWidth - size.width * zoom) / 2, (this.frame.clientHeight - size.height * zoom) / 2, zoom);
    this.isMoved = false;
  }

  move(x, y, zoom = this.zoom) {
    Object.assign(this, { x, y, zoom, isMoved: true });
    this.sheet.style.transform = `translate(${x}px, ${y}px) scale(${zoom})`;
  }

  /** The point (x, y) of the frame stays where it is. */
  zoomBy(factor, x = this.frame.clientWidth / 2, y = this.frame.clientHeight / 2) {
    const zoom = Math.min(MOST_ZOOM, Math.max(LEAST_ZOOM, this.zoom * factor));
    this.move(x - ((x - this.x) * zoom) / this.zoom, y - ((y - this.y) * zoom) / this.zoom, zoom);
  }

  /** Pan as little as brings a box of the sheet into the frame. */
  include(left, top, right, bottom) {
    const shifted = (offset, low, high, extent) =>
      Math.max(Math.min(offset, extent - MARGIN / 2 - high * this.zoom), MARGIN / 2 - low * this.zoom);
    const x = shifted(this.x, left, right, this.frame.clientWidth);
    const y = shifted(this.y, top, bottom, this.frame.clientHeight);
    if (x !== this.x || y !== this.y) this.move(x, y);
  }

  wheel(event) {
    // Until the tree is clicked, the wheel scrolls the page. A pinch arrives with ctrlKey set.
    if (!event.ctrlKey && !event.metaKey && !this.frame.contains(document.activeElement)) return;
    event.preventDefault();
    const { left, top } = this.frame.getBoundingClientRect();
    this.zoomBy(Math.exp(Math.max(-0.25, Math.min(0.25, -event.deltaY / 200))), event.clientX - left, event.clientY - top);
  }

  drag(down) {
    if (down.button !== 0) return;
    const { frame, x, y } = this;
    const ended = new AbortController();
    const follow = (event) => {
      const [across, along] = [event.clientX - down.clientX, event.clientY - down.clientY];
      if (Math.hypot(across, along) < 4 && !frame.hasPointerCapture(down.pointerId)) return;
      frame.setPointerCapture(down.pointerId); // which also keeps the release from clicking a node
      frame.classList.add("dragged");
      this.move(x + across, y + along);
    };
    const stop = () => {
      frame.classList.remove("dragged");
      ended.abort();
    };
    addEventListener("pointermove", follow, { signal: ended.signal });
    for (const name of ["pointerup", "pointercancel"]) addEventListener(name, stop, { signal: ended.signal });
  }
}
