// The small parts that several pages share.

/** @import * as rest from "rest" */
/** @import { Content } from "./dom.js" */
import { h } from "./dom.js";
import * as format from "./format.js";

/** @typedef {"good" | "warn" | "bad" | "info" | "quiet"} Tone */

/** @type {Record<rest.State, Tone>} */
const stateTones = { CREATED: "info", RUNNING: "good", RESTARTING: "warn", PAUSED: "quiet", FINISHED: "info", FAILED: "bad" };

/** @param {rest.State} state */
export const stateBadge = (state) => h("span.badge", { class: stateTones[state] }, state);

/** Grades backpressure at Flink's thresholds. @param {number | null | undefined} share @returns {Tone} */
export function pressureTone(share) {
  if (share == null) return "quiet";
  if (share > 0.5) return "bad";
  return share > 0.1 ? "warn" : "good";
}

/** @param {number | null | undefined} share @param {Tone} tone */
export function meter(share, tone) {
  const fill = h("span", { style: { width: `${100 * (share ?? 0)}%` } });
  return h("span.meter", { class: tone }, h("span.track", {}, fill), format.percent(share));
}

/** @param {string} name */
export const jobLink = (name) => h("a", { href: `#/jobs/${encodeURIComponent(name)}` }, name);

/** @param {[label: string, value: Content, note?: Content][]} figures */
export function tiles(figures) {
  return h("dl.tiles", {}, figures.map(([label, value, note]) =>
    h("div", {}, h("dt", {}, label), h("dd.figure", {}, value), h("dd.note", {}, note))));
}

/** @param {string} title @param {Content} aside @param {Content[]} content */
export function card(title, aside, ...content) {
  return h("section.card", { "aria-label": title }, h("header", {}, h("h2", {}, title), h("div.aside", {}, aside)), content);
}

/** @param {string} title @param {Content[]} content */
export const empty = (title, ...content) => h("div.empty", {}, h("strong", {}, title), content);

export const loading = () => h("div.empty", { role: "status" }, h("span.spinner"), "Loading…");

/** @param {rest.Error} error @param {Tone} tone @param {Content[]} more */
export function faultNote(error, tone, ...more) {
  return h("div.callout", { class: tone, role: tone === "bad" ? "alert" : undefined },
    h("p", {}, tone === "bad" && error.code && h("code.sqlstate", {}, error.code), error.message),
    error.detail && h("p.note", {}, error.detail),
    error.hint && h("p.note", {}, error.hint),
    more);
}

/**
 * @template Row
 * @param {string} label
 * @param {Row[]} rows
 * @param {[heading: string, cell: (row: Row) => Content, className?: string][]} columns
 */
export function table(label, rows, columns) {
  return h("div.scroll", { tabindex: 0, role: "group", "aria-label": label }, h("table", {},
    h("thead", {}, h("tr", {}, columns.map(([heading, , className]) => h("th", { class: className, scope: "col" }, heading)))),
    h("tbody", {}, rows.map((row) => h("tr", {}, columns.map(([, cell, className]) => h("td", { class: className }, cell(row))))))));
}
