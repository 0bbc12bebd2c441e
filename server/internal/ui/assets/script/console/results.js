// Draws what a script gave.

/** @import * as rest from "rest" */
/** @import { Result, Run } from "./run.js" */
import { h } from "../dom.js";
import * as format from "../format.js";
import { card, empty, faultNote } from "../widgets.js";

const numericType = /^(smallint|integer|bigint|numeric|real|double)[^[]*$/;
const longestValue = 2000;

/** @param {Run | undefined} run @param {boolean} live */
export function results(run, live) {
  if (!run) {
    return card("Results", null, empty("Nothing has run yet",
      h("p", {}, "A query's result stays up to date. ", h("code", {}, "SUBSCRIBE table"), " lists each change as it is committed.")));
  }
  return card("Results", h("span", { role: "status" }, status(run, live)),
    h("ul.tags", {}, run.results.map(({ columns, tag }) => !columns && tag && h("li.badge.good", {}, tag))),
    run.results.map((result) => h("div.result", {},
      result.notices.map((notice) => faultNote(notice, "info")),
      result.columns && rows(result, result.columns))),
    run.error && h("div.result", {}, faultNote(run.error, "bad", pointTo(run.sql, run.error.pos))));
}

/** @param {Run} run @param {boolean} live */
function status({ phase, results, error }, live) {
  if (phase === "running" && !results.at(-1)?.endless) return h("span.badge.info", {}, "Running");
  if (phase === "running" || (phase === "repeating" && live)) return h("span.badge.good.live", {}, "Live");
  if (error) return h("span.badge.bad", {}, "Failed");
  return h("span.badge.quiet", {}, phase === "stopped" ? "Stopped" : "Done");
}

/** @param {Result} result @param {rest.Column[]} columns */
function rows({ rows, before, total, endless }, columns) {
  const classes = columns.map(({ type }) => (numericType.test(type) ? "number" : ""));
  /** @param {string | null} value @param {number} row @param {number} column */
  const cell = (value, row, column) => h("td", { key: value ?? undefined, class: `${classes[column]} ${before && before[row]?.[column] !== value ? "changed" : ""}` },
    value === null ? h("i.note", {}, "NULL") : value.length > longestValue ? `${value.slice(0, longestValue)}…` : value);
  return [
    h("div.scroll", { tabindex: 0, role: "group", "aria-label": "Rows" }, h("table.rows", {},
      h("thead", {}, h("tr", {}, columns.map(({ name, type }, i) => h("th", { class: classes[i], scope: "col" }, name, h("small", {}, type))))),
      h("tbody", {}, rows.map((values, row) =>
        h("tr", { class: endless && values[1] === "-1" && "removed" }, values.map((value, column) => cell(value, row, column))))))),
    h("footer", {},
      total > rows.length && `The ${endless ? "last" : "first"} ${format.count(rows.length)} of `,
      endless ? `${format.plural(total, "change")}, newest first` : format.plural(total, "row")),
  ];
}

/** Shows the line of a fault, and marks the place. @param {string} sql @param {number | undefined} position A byte, from 1. */
function pointTo(sql, position) {
  if (!position) return null;
  const before = new TextDecoder().decode(new TextEncoder().encode(sql).slice(0, position - 1));
  const lines = before.split("\n");
  const [, word, rest] = /^(\S*)(.{0,80})/.exec(sql.slice(before.length)) ?? [];
  return h("pre", {}, h("span.note", {}, `Line ${lines.length}: `), lines[lines.length - 1].slice(-80), h("mark", {}, word || " "), rest);
}
