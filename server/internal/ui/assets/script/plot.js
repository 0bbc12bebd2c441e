// Plots a job's figures over time.

/** @import * as rest from "rest" */
/** @import { Format } from "./format.js" */
/** @import { Sample } from "./history.js" */
import { h, redrawSoon } from "./dom.js";
import * as format from "./format.js";

/** @typedef {{label: string, field: keyof rest.JobMetrics}} Series */
/** @typedef {{from: number, to: number}} Period */

const shortestPeriod = 30_000;
/** Samples further apart were not watched between, so no line joins them. */
const longestStep = 10_000;

/** Where the pointer is across a plot, from 0 to 1. All plots show that instant. @type {number | undefined} */
let pointer;

/** @param {Sample[]} samples @returns {Period} */
function periodOf(samples) {
  const to = samples.at(-1)?.at ?? Date.now();
  return { from: Math.min(samples.at(0)?.at ?? to, to - shortestPeriod), to };
}

/** @param {number} at @param {Period} period */
const across = (at, { from, to }) => (at - from) / (to - from);

/** Returns a round number above all values, whose half is round too. @param {Sample[]} samples @param {Series[]} series */
function ceilingOf(samples, series) {
  const most = Math.max(1, ...samples.flatMap(({ metrics }) => series.map(({ field }) => metrics[field] ?? 0))) * 1.05;
  const power = 10 ** Math.floor(Math.log10(most));
  return power * ([2, 4, 6, 8].find((step) => step * power >= most) ?? 10);
}

/** Returns the unbroken stretches of a line, on a square of 100. @param {Sample[]} samples @param {Series} series @param {number} ceiling */
function stretches(samples, { field }, ceiling) {
  const period = periodOf(samples);
  /** @type {[x: number, y: number][][]} */
  const found = [];
  let previous = -Infinity;
  for (const { at, metrics } of samples) {
    const value = metrics[field];
    if (value != null && at - previous > longestStep) found.push([]);
    if (value != null) found.at(-1)?.push([100 * across(at, period), 100 - (100 * Math.max(value, 0)) / ceiling]);
    previous = value == null ? -Infinity : at;
  }
  return found;
}

/** @param {Sample[]} samples @param {Series[]} series @param {number} ceiling */
function lines(samples, series, ceiling) {
  return h("svg.lines", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" }, series.map((one, i) =>
    h("g", { class: `series-${i}` }, stretches(samples, one, ceiling).map((points) => [
      h("polygon", { points: [[points[0][0], 100], ...points, [points[points.length - 1][0], 100]].join(" ") }),
      h("polyline", { points: [points[0], ...points].join(" ") }),
    ]))));
}

/** @param {Sample[]} samples @param {Series} series */
export const sparkline = (samples, series) => h("span.sparkline", {}, lines(samples, [series], ceilingOf(samples, [series])));

/** @param {PointerEvent & {currentTarget: Element}} event */
function point(event) {
  const { left, width } = event.currentTarget.getBoundingClientRect();
  pointer = event.type === "pointerleave" ? undefined : (event.clientX - left) / width;
  redrawSoon();
}

/** @param {string} title @param {Sample[]} samples @param {Series[]} series @param {Format} write @param {string} ifUnknown */
export function plot(title, samples, series, write, ifUnknown) {
  const period = periodOf(samples);
  const ceiling = ceilingOf(samples, series);
  const known = samples.some(({ metrics }) => series.some(({ field }) => metrics[field] != null));
  const shown = samples.find(({ at }) => across(at, period) >= (pointer ?? 1));
  return h("section.card.plot", { "aria-label": title },
    h("header", {}, h("h2", {}, title), h("div.aside", {}, series.map(({ label, field }, i) =>
      h("span.key", { class: `series-${i}` }, label, h("b", {}, write(shown?.metrics[field])))))),
    h("div.axes", {},
      h("div.y-axis", {}, known && [1, 0.5, 0].map((part) => h("span", {}, write(part * ceiling)))),
      h("div.field", { onpointermove: point, onpointerleave: point },
        known ? lines(samples, series, ceiling) : h("p.note", {}, ifUnknown),
        known && shown && pointer !== undefined && h("span.crosshair", { style: { left: `${100 * across(shown.at, period)}%` } })),
      h("div.x-axis", {},
        h("span", {}, format.timeOfDay(period.from)),
        h("b", {}, pointer !== undefined && shown && format.timeOfDay(shown.at)),
        h("span", {}, format.timeOfDay(period.to)))));
}
