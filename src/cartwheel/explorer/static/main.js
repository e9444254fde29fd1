// The explorer: which table is open, which view shows, and files in and out.

import { ClusterPanel } from "./cluster-panel.js";
import { byId, tabs } from "./controls.js";
import { DataPanel } from "./data-panel.js";
import { complain, Task, withdraw } from "./notices.js";
import { call, job } from "./server.js";
import { TreePanel } from "./tree-panel.js";
import { fill, html } from "./view/dom.js";

const MEMORY = location.pathname; // the token is in it, so another run of the explorer starts afresh

class Explorer {
  constructor({ table, examples, limit }) {
    this.limit = limit;
    this.table = null; // how to read it; replaced, never changed, so that a view can tell if it is out of date
    this.panels = { data: new DataPanel(this), tree: new TreePanel(this), clusters: new ClusterPanel(this) };
    this.turnTo = tabs(byId("pages"), (name) => this.show(this.panels[name]));
    this.listenForFiles(examples);
    byId("take-menu").onclick = ({ target }) => target.closest("button") && this.takeAway(target.closest("button"));

    const saved = JSON.parse(sessionStorage.getItem(MEMORY));
    if (saved) this.resume(saved);
    else if (table) this.open(table);
    else byId("welcome").hidden = false;
  }

  listenForFiles(examples) {
    const exampleButtons = (look) => Object.entries(examples).map(([name, about]) =>
      html("button", { type: "button", class: look, onclick: () => this.open({ source: name, name }) }, name, html("small", {}, about)));
    const browse = () => byId("file").click();
    fill(byId("examples"), exampleButtons("card"));
    fill(byId("open-menu"), html("button", { type: "button", onclick: browse }, "Choose a file…", html("small", {}, "Or drop one anywhere")), exampleButtons());
    byId("open-menu").onclick = () => byId("open-menu").hidePopover();
    byId("drop").onclick = browse;
    byId("file").onchange = ({ target }) => {
      this.upload(target.files[0]);
      target.value = "";
    };
    for (const name of ["dragover", "dragleave", "drop"]) {
      addEventListener(name, (event) => {
        if (!event.dataTransfer.types.includes("Files")) return;
        event.preventDefault();
        document.body.classList.toggle("dropping", name === "dragover");
        if (name === "drop") this.upload(event.dataTransfer.files[0]);
      });
    }
  }

  async upload(file) {
    if (!file) return;
    if (file.size > this.limit.bytes) return complain(this.limit);
    this.uploading?.end();
    const task = (this.uploading = new Task(`Opening ${file.name}`));
    await this.attempt(task, async () => {
      await file.slice(0, 1).arrayBuffer().catch(() => Promise.reject(new Error(`${file.name} is not a file that can be read.`)));
      const response = await call(`upload?name=${encodeURIComponent(file.name)}`, { method: "POST", body: file, signal: task.signal });
      this.open({ ...(await response.json()), name: file.name });
    });
  }

  async takeAway({ value, dataset }) {
    byId("take-menu").hidePopover();
    const task = new Task("Writing the file");
    await this.attempt(task, async () => {
      const form = { ...this.panel.form, what: value, dialect: dataset.dialect };
      const { address } = await job(`take-${this.panel.name}`, form, task.signal, task.report);
      html("a", { href: address, download: true }).click();
    });
  }

  async attempt(task, work) {
    await work().catch((error) => task.signal.aborted || complain(error));
    task.end();
  }

  open(table) {
    this.uploading?.end();
    this.table = table;
    this.panels.tree.forget();
    withdraw(document.body);
    this.turnTo(this.panel?.name ?? "tree");
  }

  /** After a reload. */
  resume({ name, form }) {
    const panel = this.panels[name];
    this.table = form.table;
    panel.setControls(form);
    panel.send(form, false);
    this.turnTo(name);
  }

  choose(changes) {
    if ("target" in changes || "text" in changes) this.panels.tree.forget();
    this.table = { ...this.table, ...changes };
    this.panel.refit();
  }

  predict(target) {
    this.choose({ target });
  }

  show(panel) {
    for (const other of Object.values(this.panels)) if (other !== panel && other.request?.form.table !== this.table) other.stop();
    this.panel = panel;
    byId("welcome").hidden = true;
    byId("pages").hidden = false;
    if ((panel.request ?? panel).form?.table !== this.table) panel.refit();
    this.drawBar();
  }

  /** A fault in the file is put right in the Data view, which reads it as the Tree view does. */
  refuse(mistake, panel) {
    const isInFile = mistake.field === "table" || Boolean(mistake.field && this.panels.data.controls[mistake.field]);
    if (isInFile && panel.name === "tree") this.turnTo("data");
    else if (isInFile && panel.name !== "data") complain({ message: `${mistake.message} See the Data view.` });
    else complain(mistake, panel.element);
  }

  drawBar() {
    const { form, result, name } = this.panel;
    const shown = result?.table ?? this.table;
    document.title = `${shown.name} · Cartwheel`;
    fill(byId("open"), html("b", {}, shown.name), html("span", {}, shown.size)).hidden = false;
    byId("take").hidden = !form || name === "data";
    const hasKernel = name === "clusters" && form?.kernel !== "linear";
    byId("take-sql").hidden = hasKernel;
    fill(byId("take-fit"), name === "tree" ? "The fit" : "Radar");
    if (form) sessionStorage.setItem(MEMORY, JSON.stringify({ name, form }));
  }
}

call("opening").then(async (response) => new Explorer(await response.json()), complain);
