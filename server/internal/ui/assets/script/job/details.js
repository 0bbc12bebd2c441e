// The tabs under a job's graph: a task's operators and subtasks, checkpoints, errors, rejected rows and the SQL.

/** @import * as rest from "rest" */
/** @import { Content } from "../dom.js" */
import * as api from "../api.js";
import { highlighted } from "../console/editor.js";
import { h, redraw } from "../dom.js";
import * as format from "../format.js";
import { empty, faultNote, loading, meter, pressureTone, table } from "../widgets.js";

/** How to load each tab that shows more than the job itself. @type {Record<string, (jid: string) => Promise<Content>>} */
const loaders = {
  "Checkpoints": (jid) => api.checkpoints(jid).then(checkpoints),
  "Errors": (jid) => api.exceptions(jid).then(errors),
  "Rejected rows": (jid) => api.rejectedRows(jid).then(rejectedRows),
};

const tabs = ["Task", ...Object.keys(loaders), "SQL"];

export class Details {
  #tab = "Task";
  /** @type {string | undefined} */
  #task;
  /** @type {Record<string, Content>} */
  #loaded = {};

  /** @param {string} jid */
  async load(jid) {
    const tab = this.#tab;
    if (tab in loaders) this.#loaded[tab] = await loaders[tab](jid);
  }

  /** @param {string} id */
  showTask(id) {
    this.#tab = "Task";
    this.#task = id;
  }

  /** @param {rest.Job} job */
  shownTask(job) {
    return this.#tab === "Task" ? job.plan.nodes[this.#taskIndex(job)].id : undefined;
  }

  /** @param {rest.Job} job */
  view(job) {
    /** @param {KeyboardEvent} event */
    const onkeydown = ({ key }) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (step) this.#open(tabs[(tabs.indexOf(this.#tab) + step + tabs.length) % tabs.length], job.jid);
    };
    return h("section.card", {},
      h("div.tabs", { role: "tablist", onkeydown }, tabs.map((tab) => h("button", {
        role: "tab", "aria-selected": String(tab === this.#tab), tabindex: tab === this.#tab ? 0 : -1, onclick: () => this.#open(tab, job.jid),
      }, tab === "Task" ? `Task ${this.#taskIndex(job) + 1}` : tab))),
      h("div", { role: "tabpanel", "aria-label": this.#tab, key: this.#tab }, this.#panel(job)));
  }

  /** @param {rest.Job} job */
  #taskIndex(job) {
    return Math.max(0, job.plan.nodes.findIndex(({ id }) => id === this.#task));
  }

  /** @param {string} tab @param {string} jid */
  #open(tab, jid) {
    this.#tab = tab;
    redraw();
    /** @type {HTMLElement | null} */ (document.querySelector("[role=tab][aria-selected=true]"))?.focus();
    this.load(jid).then(redraw, api.asFailure); // The page's next refresh reports a failure.
  }

  /** @param {rest.Job} job */
  #panel(job) {
    if (this.#tab === "Task") return task(job, job.plan.nodes[this.#taskIndex(job)]);
    if (this.#tab === "SQL") return h("pre.sql", {}, highlighted(job.definition));
    return this.#loaded[this.#tab] ?? loading();
  }
}

/** @param {rest.Job} job @param {rest.Node} node */
function task(job, node) {
  const vertex = job.vertices.find(({ id }) => id === node.id);
  const operators = node.operators.map((operator) => ({ ...operator, figures: vertex?.operators.find(({ id }) => id === operator.id) }));
  return [
    table("Operators", operators, [
      ["Operator", ({ name }) => name, "name"],
      ["Does", ({ description, state }) => [h("code", {}, description), state && h("div.note", {}, `Keeps ${state}`)], "prose"],
      ["Rows in", ({ figures }) => format.count(figures?.["read-records"]), "number"],
      ["Rows out", ({ figures }) => format.count(figures?.["write-records"]), "number"],
      ["State size", ({ figures }) => format.bytes(figures?.["state-bytes"]), "number"],
      ["Watermark", ({ figures }) => format.moment(figures?.watermark), "number"],
    ]),
    !vertex?.subtasks.length ? empty("No subtasks", h("p", {}, "The job holds no slots.")) : table("Subtasks", vertex.subtasks, [
      ["Subtask", ({ subtask }) => `#${subtask}`, "name"],
      ["TaskManager", (subtask) => subtask["taskmanager-id"]],
      ["Slot", ({ slot }) => slot],
      ["Busy", ({ metrics }) => meter(metrics?.busy, "info")],
      ["Backpressure", ({ metrics }) => meter(metrics?.backpressure, pressureTone(metrics?.backpressure))],
      ["In", ({ metrics }) => format.rate(metrics?.["read-rate"]), "number"],
      ["Out", ({ metrics }) => format.rate(metrics?.["write-rate"]), "number"],
      ["State size", ({ metrics }) => format.bytes(metrics?.["state-bytes"]), "number"],
      ["Watermark", ({ metrics }) => format.moment(metrics?.watermark), "number"],
    ]),
  ];
}

/** @param {rest.Checkpoints} checkpoints */
function checkpoints({ history }) {
  if (history.length === 0) return empty("No checkpoints yet", h("p", {}, "A job takes one only when something has changed."));
  return table("Checkpoints", history, [
    ["Checkpoint", ({ id }) => id, "name"],
    ["Status", ({ status }) => h("span.badge.good", {}, status)],
    ["Completed, UTC", (checkpoint) => format.instant(checkpoint.latest_ack_timestamp)],
    ["Duration", (checkpoint) => format.duration(checkpoint.end_to_end_duration), "number"],
    ["Written", (checkpoint) => format.bytes(checkpoint.checkpointed_size), "number"],
  ]);
}

/** @param {rest.Exceptions} exceptions */
function errors({ exceptionHistory: { entries, truncated } }) {
  if (entries.length === 0) return empty(truncated ? "No errors since the JobManager started" : "No errors");
  return h("div.stack", {},
    entries.map(({ error, timestamp }) => faultNote(error, "bad", timestamp && h("p.note", {}, `${format.instant(timestamp)} UTC`))),
    truncated && h("p.note", {}, "Earlier errors are not kept."));
}

/** @param {rest.RejectedRows} rejected */
function rejectedRows({ total, rows }) {
  if (rows.length === 0) return empty("No rejected rows", h("p", {}, "A row that is late, or cannot be parsed or computed, appears here."));
  return [
    table("Rejected rows", rows, [
      ["Rejected, UTC", ({ timestamp }) => format.moment(timestamp)],
      ["Reason", ({ reason }) => h("span.badge.warn", {}, reason)],
      ["From", ({ source, split, position }) => [source, h("div.note", {}, split, position !== null && ` at position ${position}`)], "prose"],
      ["Detail", ({ detail }) => detail, "prose"],
      ["Row", ({ raw }) => h("code", {}, raw), "prose"],
    ]),
    total > rows.length && h("footer", {}, `The newest ${rows.length} of ${format.count(total)}. All are in millrace.rejected_rows.`),
  ];
}
