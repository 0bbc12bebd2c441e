// Pause, resume, rescale and savepoint, and what came of the last one.

/** @import * as rest from "rest" */
/** @import { Content, Props } from "../dom.js" */
import * as api from "../api.js";
import { showTable } from "../console/page.js";
import { h, redraw } from "../dom.js";
import { faultNote } from "../widgets.js";

const savepointPoll = 250;

export class Actions {
  #busy = false;
  /** @type {Content} */
  #outcome;

  /** @param {rest.Job} job @param {rest.Config} config */
  buttons(job, config) {
    const stopped = job.state === "PAUSED" || job.state === "FAILED";
    /** @param {string} label @param {() => void} act @param {boolean} [applies] */
    const button = (label, act, applies = true) => h("button", {
      onclick: () => this.#busy || act(),
      disabled: config["read-only"] || !applies,
      "aria-disabled": this.#busy && "true", // Unlike disabled, it keeps the focus.
      title: config["read-only"] && `${config.user} may only read`,
    }, label);
    return h("div.actions", {},
      job.subscribable && h("button", { onclick: () => showTable(job.output) }, "Results"),
      stopped
        ? button("Resume", () => this.#perform("Resuming…", () => api.resume(job.jid).then(() => "Resumed.")))
        : button("Pause", () => this.#perform("Pausing…", () => api.pause(job.jid).then(() => "Paused.")), job.state !== "FINISHED"),
      button("Rescale", () => open("Rescale", String(job.parallelism)), job.state !== "FINISHED"),
      button("Savepoint", () => open("Savepoint", "")));
  }

  outcome() {
    return h("div.outcome", { role: "status" }, this.#outcome);
  }

  /** @param {rest.Job} job */
  dialogs({ jid, maxParallelism }) {
    return [
      dialog("Rescale", "The job restarts from a checkpoint, and keeps its state.",
        "Parallelism", { type: "number", min: 1, max: maxParallelism, required: true },
        (n) => this.#perform("Rescaling…", () => api.rescale(jid, { parallelism: Number(n) }).then(() => `The parallelism is now ${n}.`))),
      dialog("Savepoint", "Copies the job's state and results while it goes on running.",
        "Folder or s3:// URL", { type: "text", placeholder: "The cluster's own place" },
        (target) => this.#perform("Taking a savepoint…", () => takeSavepoint(jid, target))),
    ];
  }

  /** @param {string} meanwhile @param {() => Promise<Content>} action */
  async #perform(meanwhile, action) {
    this.#busy = true;
    this.#outcome = h("div.callout.info", {}, h("p", {}, meanwhile));
    redraw();
    const dismiss = h("button.plain.dismiss", { "aria-label": "Dismiss", onclick: () => this.#finish(null) }, "×");
    this.#finish(await action().then(
      (done) => h("div.callout.good", {}, h("p", {}, done), dismiss),
      (error) => faultNote(api.asFailure(error).fault, "bad", dismiss)));
  }

  /** @param {Content} outcome */
  #finish(outcome) {
    this.#busy = false;
    this.#outcome = outcome;
    redraw();
  }
}

/** @param {string} jid @param {string} target */
async function takeSavepoint(jid, target) {
  const trigger = await api.beginSavepoint(jid, { "target-directory": target.trim() || null });
  for (;;) {
    const { status, operation } = await api.savepoint(jid, trigger["request-id"]);
    if (operation?.["failure-cause"]) throw new api.Failure(200, operation["failure-cause"]);
    if (status.id === "COMPLETED") return ["The savepoint is at ", h("code", {}, operation?.location)];
    await new Promise((resolve) => setTimeout(resolve, savepointPoll));
  }
}

/** @param {string} title */
const dialogOf = (title) => /** @type {HTMLDialogElement} */ (document.getElementById(title));

/** @param {string} title */
const inputOf = (title) => /** @type {HTMLInputElement} */ (dialogOf(title).querySelector("input"));

/** @param {string} title @param {string} value */
function open(title, value) {
  inputOf(title).value = value;
  dialogOf(title).showModal();
  inputOf(title).select();
}

/** @param {string} title @param {string} explanation @param {string} label @param {Props} input @param {(value: string) => void} accept */
function dialog(title, explanation, label, input, accept) {
  return h("dialog", { id: title, "aria-label": title },
    h("form", { method: "dialog", onsubmit: () => accept(inputOf(title).value) },
      h("h2", {}, title),
      h("p.note", {}, explanation),
      h("label", {}, label, h("input", input)),
      h("div.actions", {},
        h("button", { type: "button", onclick: () => dialogOf(title).close() }, "Cancel"),
        h("button.primary", {}, title))));
}
