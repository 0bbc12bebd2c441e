// One job: its figures, diagnosis, graph, plots and details.

/** @import * as rest from "rest" */
/** @import { Page } from "../shell.js" */
import * as api from "../api.js";
import { h, redraw } from "../dom.js";
import * as format from "../format.js";
import { record, samplesOf } from "../history.js";
import { plot } from "../plot.js";
import { empty, stateBadge, tiles } from "../widgets.js";
import { Actions } from "./actions.js";
import { Details } from "./details.js";
import { diagnosis } from "./diagnosis.js";
import { graph } from "./graph.js";

/** @param {string} name @returns {Page} */
export function jobPage(name) {
  const actions = new Actions();
  const details = new Details();
  /** A name such as ".." cannot be part of a URL, and may come to mean another job. @type {string | undefined} */
  let jid;

  /** @returns {ReturnType<Page["load"]>} */
  async function load() {
    const remembered = jid !== undefined;
    jid ??= (await api.jobs()).jobs.find((job) => job.name === name)?.jid;
    if (jid === undefined) return () => missing(name);
    try {
      const [job, { findings }] = await Promise.all([api.job(jid), api.diagnosis(jid), details.load(jid)]);
      record([job]);
      return (config) => [
        h("div.heading", {}, h("h1", {}, job.name), stateBadge(job.state), actions.buttons(job, config)),
        actions.outcome(),
        figures(job),
        diagnosis(job, findings),
        graph(job, findings, details.shownTask(job), (id) => {
          details.showTask(id);
          redraw();
        }),
        plots(job),
        details.view(job),
        actions.dialogs(job),
      ];
    } catch (error) {
      if (api.asFailure(error).status !== 404) throw error;
      jid = undefined;
      return remembered ? load() : () => missing(name);
    }
  }
  return { title: name, section: "jobs", load };
}

/** @param {string} name */
function missing(name) {
  return h("section.card", {}, empty(`There is no job named "${name}"`,
    h("p", {}, "It may have been dropped."), h("a.button", { href: "#/jobs" }, "See all jobs")));
}

/** @param {rest.Job} job */
function figures({ metrics, parallelism, restarts, plan }) {
  const lag = metrics["watermark-lag"];
  const rejected = metrics["rejected-records"];
  return tiles([
    ["Rows in", format.rate(metrics["read-rate"]), `${format.count(metrics["read-records"])} in all`],
    ["Rows out", format.rate(metrics["write-rate"]), `${format.count(metrics["write-records"])} in all`],
    ["Watermark, UTC", format.moment(metrics.watermark), lag != null && `${format.duration(Math.abs(lag))} ${lag < 0 ? "ahead of" : "behind"} the clock`],
    ["State size", format.bytes(metrics["state-bytes"]), metrics["open-windows"] > 0 && `${format.plural(metrics["open-windows"], "group")} in open windows`],
    ["Rejected rows", h("span", { class: rejected > 0 && "toned warn" }, format.count(rejected))],
    ["Parallelism", parallelism, `${format.plural(plan.nodes.length, "task")}, ${format.plural(restarts, "restart")}`],
  ]);
}

/** @param {rest.Job} job */
function plots({ jid, state }) {
  const samples = samplesOf(jid);
  /** @param {string} reason */
  const unknown = (reason) => (state === "RUNNING" ? reason : "The job is not running");
  const inBytes = samples.some(({ metrics }) => metrics["source-lag-bytes"] != null);
  const inRows = !inBytes || samples.some(({ metrics }) => metrics["source-lag"] != null);
  return h("div.plots", {},
    plot("Throughput", samples, [{ label: "In", field: "read-rate" }, { label: "Out", field: "write-rate" }], format.rate, unknown("No figures yet")),
    plot("Watermark lag", samples, [{ label: "Behind", field: "watermark-lag" }], format.duration, unknown("No watermark reaches the sink")),
    inRows && plot("Source lag", samples, [{ label: "Rows", field: "source-lag" }], format.compact, unknown("The sources do not measure it")),
    inBytes && plot("Source lag in files", samples, [{ label: "Unread", field: "source-lag-bytes" }], format.bytes, ""));
}
