// Draws a job's tasks, the operators chained in each, and the exchanges between them.

/** @import * as rest from "rest" */
/** @import { Edge } from "./layout.js" */
import { h } from "../dom.js";
import * as format from "../format.js";
import { card, meter, pressureTone } from "../widgets.js";
import { layOut, sizes } from "./layout.js";

/** Smaller than this the text cannot be read, so the graph scrolls instead. */
const smallestScale = 0.7;
/** What the page's and the card's padding take of the width. */
const margins = 100;

/** @param {number} n */
const px = (n) => `${n}px`;

/** @param {rest.Job} job @param {rest.Finding[]} findings @param {string | undefined} selected @param {(task: string) => void} select */
export function graph(job, findings, selected, select) {
  const { tasks, edges, width, height } = layOut(job.plan.nodes);
  const scale = Math.max(smallestScale, Math.min(1, (document.body.clientWidth - margins) / width));
  const figures = new Map(job.vertices.flatMap((vertex) => vertex.operators.map((operator) => [operator.id, operator])));
  const blamed = new Set(findings.filter((finding) => finding.problem).map((finding) => finding.operator));
  const style = {
    width: px(width), height: px(height), zoom: String(scale),
    ...Object.fromEntries(Object.entries(sizes).map(([part, size]) => [`--${part}`, px(size)])),
  };
  return card("Job graph", legend(), h("div.canvas", {}, h("div.graph", { style },
    h("svg", { width, height, "aria-hidden": "true" },
      h("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 5, markerHeight: 5 }, h("path", { d: "M0 0L8 4L0 8z" })),
      edges.map(({ exchange, path }) =>
        h("path.edge", { d: path, "marker-end": "url(#arrow)", class: Boolean(figures.get(exchange.operator)?.["write-rate"]) && "flowing" }))),
    edges.map(exchangeLabel),
    tasks.map(({ node, x, y, height }, i) => {
      const metrics = job.vertices.find(({ id }) => id === node.id)?.metrics;
      return h("button.task", {
        class: job.state === "RUNNING" ? pressureTone(metrics?.backpressure) : "quiet",
        style: { left: px(x), top: px(y), height: px(height) },
        "aria-pressed": String(node.id === selected), onclick: () => select(node.id),
      },
      h("span.task-head", {}, h("b", {}, `Task ${i + 1}`), h("span.note", {}, format.plural(node.parallelism, "subtask"))),
      node.operators.map((operator, row) => operatorRow(node, row, figures.get(operator.id), blamed.has(operator.id))),
      taskFoot(metrics));
    }))));
}

function legend() {
  return ["Backpressure", h("span.key.good", {}, "to 10%"), h("span.key.warn", {}, "to 50%"), h("span.key.bad", {}, "above")];
}

/** @param {Edge} edge */
function exchangeLabel({ exchange, labelX, labelY }) {
  return h("span.exchange", { title: `${exchange.ship_strategy}: ${exchange.label}`, style: { left: px(labelX), top: px(labelY) } },
    exchange.label.split(/(?<=\()/).map((part) => [part, h("wbr")]));
}

/** @param {rest.Node} node @param {number} row @param {rest.OperatorMetrics | undefined} figures @param {boolean} blamed */
function operatorRow({ operators }, row, figures, blamed) {
  const { name, description, inputs } = operators[row];
  const feeder = operators.findIndex(({ id }) => inputs.includes(id));
  const rate = figures?.[name.startsWith("Sink") ? "read-rate" : "write-rate"];
  return h("span.operator", { class: blamed && "blamed", title: `${name} ${description}` },
    feeder >= 0 && h("span.link", { class: feeder < row - 1 && "branch", style: { "--rows": String(row - feeder) } }),
    h("b", {}, name),
    h("span.rate", {}, figures && format.rate(rate)),
    h("span.detail", {}, description));
}

/** @param {rest.VertexMetrics | null | undefined} metrics */
function taskFoot(metrics) {
  return h("span.task-foot", {},
    h("span", {}, "Busy"), meter(metrics?.busy, "info"),
    h("span", {}, "Backpressure"), meter(metrics?.backpressure, pressureTone(metrics?.backpressure)),
    h("span", {}, "Watermark"), h("span.value", {}, format.moment(metrics?.watermark)));
}
