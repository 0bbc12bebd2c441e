// The list of jobs.

/** @import * as rest from "rest" */
/** @import { Page } from "../shell.js" */
import * as api from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { record, samplesOf } from "../history.js";
import { sparkline } from "../plot.js";
import { empty, jobLink, meter, pressureTone, stateBadge, table, tiles } from "../widgets.js";

/** @type {Page} */
export const jobsPage = {
  title: "Jobs",
  section: "jobs",
  async load() {
    const [overview, { jobs }] = await Promise.all([api.overview(), api.jobs()]);
    record(jobs);
    return (config) => [
      h("div.heading", {}, h("h1", {}, "Jobs")),
      totals(overview, jobs),
      h("section.card", {}, jobs.length > 0 ? list(jobs) : welcome(config)),
    ];
  },
};

/** @param {rest.Overview} overview @param {rest.JobSummary[]} jobs */
function totals(overview, jobs) {
  /** @param {keyof rest.JobMetrics} field */
  const sum = (field) => jobs.reduce((total, job) => total + (job.metrics[field] ?? 0), 0);
  const failed = overview["jobs-failed"];
  return tiles([
    ["Running", overview["jobs-running"], `${overview["jobs-paused"]} paused, ${overview["jobs-finished"]} finished`],
    ["Failed", h("span", { class: failed > 0 && "toned bad" }, failed)],
    ["Rows in", format.rate(sum("read-rate"))],
    ["Rows out", format.rate(sum("write-rate"))],
    ["Slots in use", overview["slots-total"] - overview["slots-available"], `on ${format.plural(overview.taskmanagers, "TaskManager")}`],
  ]);
}

/** @param {rest.JobSummary[]} jobs */
function list(jobs) {
  return table("Jobs", jobs, [
    ["Name", (job) => [jobLink(job.name), job.error && h("div.note.clipped", { title: job.error.message }, job.error.message)], "name"],
    ["State", (job) => stateBadge(job.state)],
    ["Throughput", (job) => sparkline(samplesOf(job.jid), { label: "In", field: "read-rate" })],
    ["In", (job) => format.rate(job.metrics["read-rate"]), "number"],
    ["Out", (job) => format.rate(job.metrics["write-rate"]), "number"],
    ["Backpressure", (job) => meter(job.metrics.backpressure, pressureTone(job.metrics.backpressure))],
    ["Watermark lag", (job) => format.duration(job.metrics["watermark-lag"]), "number"],
    ["State size", (job) => format.bytes(job.metrics["state-bytes"]), "number"],
    ["Rejected", (job) => format.count(job.metrics["rejected-records"]), "number"],
    ["Parallelism", (job) => job.parallelism, "number"],
    ["Restarts", (job) => job.restarts, "number"],
  ]);
}

/** @param {rest.Config} config */
function welcome(config) {
  return empty("No streaming queries yet",
    h("p", {}, "Each CREATE STREAMING QUERY runs as a job, and appears here."),
    h("a.button.primary", { href: "#/console" }, "Open the SQL console"),
    h("p", {}, "Or connect with ", h("code", {}, `psql postgres://${config["sql-address"]}`)));
}
