// Small helpers for the page's controls.

import { fill, html } from "./view/dom.js";

const TYPING_MILLISECONDS = 90;

export const byId = (id) => document.getElementById(id);

/** A number field hides text that is no number. The server is sent something that it will object to. */
export function valueOf(control) {
  if (control.type === "checkbox") return control.checked;
  return control.validity?.badInput ? "?" : control.value;
}

export function setValue(control, value) {
  if (control.type === "checkbox") control.checked = Boolean(value);
  else if (control.tagName === "SELECT" && value && ![...control.options].some((option) => option.value === value)) {
    control.append(html("option", { value, selected: true }, value));
  } else control.value = Array.isArray(value) ? value.join(", ") : (value ?? "");
}

/** Show a value that the server settled on, unless the user is typing there. */
export function echo(control, value) {
  if (control !== document.activeElement) control.value = value;
  control.placeholder = value;
}

export function setOptions(select, names, chosen, blank = null) {
  const options = [...(blank ? [["", blank]] : []), ...names.map((name) => [name, name])];
  const signature = JSON.stringify(options);
  if (select.signature !== signature) fill(select, options.map(([value, text]) => html("option", { value }, text)));
  select.signature = signature;
  select.value = chosen ?? "";
}

/** Call `act(control)` when a control within `host` changes: at once, or after a pause in typing. */
export function onEdit(host, act, pause = TYPING_MILLISECONDS) {
  host.addEventListener("submit", (event) => event.preventDefault());
  host.addEventListener("input", ({ target, inputType }) => {
    clearTimeout(target.typing);
    if (inputType) target.typing = setTimeout(act, pause, target);
    else act(target);
  });
}

/** A row of tabs. Returns the function that picks one by the id of its panel. */
export function tabs(list, onPick) {
  const buttons = [...list.children];
  const idOf = (button) => button.getAttribute("aria-controls");
  const pick = (id) => {
    for (const button of buttons) {
      button.ariaSelected = idOf(button) === id;
      button.tabIndex = idOf(button) === id ? 0 : -1;
      byId(idOf(button)).hidden = idOf(button) !== id;
    }
    onPick(id);
  };
  list.addEventListener("click", ({ target }) => buttons.includes(target) && pick(idOf(target)));
  list.addEventListener("keydown", ({ key, target }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const next = step && buttons.at((buttons.indexOf(target) + step) % buttons.length);
    next?.focus();
    next?.click();
  });
  return pick;
}
