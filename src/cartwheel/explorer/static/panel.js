// What the three views share: one request at a time, and the last good result on screen.

import { byId, setValue, valueOf } from "./controls.js";
import { complain, Task, withdraw } from "./notices.js";
import { job, Mistake } from "./server.js";

/**
 * A view's form has the table's choices, the `settings` of its own controls, and adjustments.
 * New settings mean a new fit. An adjustment shows the same fit another way, such as pruned to another size.
 * A subclass has `draw(result, isSameFit)`.
 */
export class Panel {
  constructor(name, app, settings) {
    Object.assign(this, { name, app, settings, element: byId(name) });
    this.controls = this.element.querySelector(".controls").elements;
    this.form = null; // of what is on screen
    this.request = null; // the one that has yet to be answered
  }

  refit(adjustments = {}) {
    const values = Object.fromEntries(this.settings.map((name) => [name, valueOf(this.controls[name])]));
    this.send({ ...adjustments, ...values, table: this.app.table }, false);
  }

  /** While a slider moves, answers are drawn as they come, and only its latest position waits its turn. */
  adjust(changes) {
    const { request } = this;
    if (!this.form || (request && !request.isAdjustment)) return;
    const form = { ...(request?.next ?? request?.form ?? this.form), ...changes };
    if (request && !request.task.isSlow) request.next = form;
    else this.send(form, true);
  }

  async send(form, isAdjustment) {
    this.stop();
    const task = new Task("Working", {
      onSlow: () => (request.next ? this.send(request.next, true) : this.element.classList.toggle("stale", !isAdjustment)),
      onCancel: () => this.cancel(),
    });
    const request = (this.request = { form, isAdjustment, task });
    this.element.ariaBusy = true;
    const result = await job(this.name, form, task.signal, task.report).catch((error) => error);
    if (this.request !== request) return; // a newer one has taken its place
    this.stop();
    if (request.next) this.send(request.next, true);
    withdraw(this.element, isAdjustment ? "[data-adjusts], .results *" : "*");
    if (result instanceof Mistake) return this.app.refuse(result, this);
    if (result instanceof Error) throw result;
    Object.assign(this, { form, result });
    this.element.querySelector(".results").hidden = false;
    this.draw(result, isAdjustment);
    this.app.drawBar();
  }

  stop() {
    this.request?.task.end();
    this.request = null;
    this.element.ariaBusy = false;
    this.element.classList.remove("stale");
  }

  /** The controls go back to what is on screen. Another file, or choices made in another view, are kept. */
  cancel() {
    this.stop();
    const reading = (table) => JSON.stringify({ ...table, target: undefined });
    if (!this.form || reading(this.form.table) !== reading(this.app.table)) {
      return complain({ message: "Cancelled. Change a setting to start again." });
    }
    this.setControls(this.form);
    this.app.table = this.form.table;
    withdraw(this.element);
    this.draw(this.result, false);
    this.app.drawBar();
  }

  setControls(form) {
    for (const name of this.settings) setValue(this.controls[name], form[name]);
  }
}
