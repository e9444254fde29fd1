// Progress, and messages: beside their field if it is in view, and else in a bar.

import { fill, html } from "./view/dom.js";

const QUIET_MILLISECONDS = 300;
const [busy, alert] = ["busy", "alert"].map((id) => document.getElementById(id));
const tasks = []; // that have run long enough to show, the newest last

alert.querySelector("button").onclick = () => (alert.hidden = true);
busy.querySelector("button").onclick = () => tasks.at(-1).cancel();
addEventListener("keydown", (event) => event.key === "Escape" && tasks.at(-1)?.cancel());

function showProgress() {
  const task = tasks.at(-1);
  busy.hidden = !task;
  if (!task) return;
  fill(busy.firstChild, `${task.label}…`, task.aside && html("small", {}, task.aside));
  if (task.share) busy.querySelector("progress").value = task.share;
  else busy.querySelector("progress").removeAttribute("value");
}

/** Work that shows its progress once it has lasted a moment, and that the user can then cancel. */
export class Task extends AbortController {
  constructor(label, { onSlow = () => {}, onCancel = () => {} } = {}) {
    super();
    Object.assign(this, { label, onCancel, share: 0, isSlow: false });
    this.timer = setTimeout(() => {
      this.isSlow = true;
      tasks.push(this);
      showProgress();
      onSlow();
    }, QUIET_MILLISECONDS);
  }

  report = ({ label, share, aside }) => {
    Object.assign(this, { label: label || this.label, share, aside });
    showProgress();
  };

  end() {
    this.abort();
    clearTimeout(this.timer);
    if (tasks.includes(this)) tasks.splice(tasks.indexOf(this), 1);
    showProgress();
  }

  cancel() {
    this.end();
    this.onCancel();
  }
}

export function complain({ field, message }, within = document.body) {
  const control = [...within.querySelectorAll("[name]")].find((one) => one.name === field && one.offsetParent);
  if (!control) {
    alert.firstChild.textContent = message;
    alert.hidden = false;
    return;
  }
  const id = `mistake-${document.querySelectorAll(".mistake").length}`;
  control.closest("fieldset, label").after(html("p", { class: "mistake", role: "alert", id }, message));
  control.ariaInvalid = true;
  control.setAttribute("aria-describedby", id);
}

/** With `only`, a selector, the messages of other controls stay. */
export function withdraw(within, only = "*") {
  alert.hidden = true;
  for (const control of within.querySelectorAll(`[aria-invalid]:is(${only})`)) {
    const message = control.closest("fieldset, label").nextElementSibling;
    if (message?.matches(".mistake")) message.remove();
    control.ariaInvalid = null;
    control.removeAttribute("aria-describedby");
  }
}
