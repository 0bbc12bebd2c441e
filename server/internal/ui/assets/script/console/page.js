// The SQL console. Its text and results outlast a visit to another page.

/** @import * as rest from "rest" */
/** @import { Page } from "../shell.js" */
import * as api from "../api.js";
import { h, redraw } from "../dom.js";
import { card, empty } from "../widgets.js";
import { editor, textArea } from "./editor.js";
import { quoteName } from "./lexer.js";
import { results } from "./results.js";
import { Run } from "./run.js";

const address = "#/console";

const example = `CREATE TABLE IF NOT EXISTS example_rides (city TEXT, fare NUMERIC(6,2))
  WITH (connector = 'datagen', 'fields.city.values' = 'Accra,Lima,Osaka,Oslo');

CREATE STREAMING QUERY IF NOT EXISTS example_fares AS
  SELECT city, count(*) AS rides, sum(fare) AS total FROM example_rides GROUP BY city;

SELECT * FROM example_fares ORDER BY city;`;

let text = "";
let live = true;
/** @type {Run | undefined} */
let run;

/** @type {Page} */
export const consolePage = {
  title: "SQL console",
  section: "console",
  async load() {
    const { results: [tables] } = await api.query("SELECT name, kind FROM millrace.tables ORDER BY name");
    return () => [
      h("div.heading", {}, h("h1", {}, "SQL console")),
      h("div.console", { onkeydown },
        h("div", {}, h("section.card", {}, editor(text, edit), toolbar()), results(run, live)),
        tableList(tables.rows ?? [])),
    ];
  },
};

/** Opens the console on the first rows of a table, and keeps what was typed there. @param {string} name */
export function showTable(name) {
  const sql = `SELECT * FROM ${quoteName(name)} LIMIT 100;`;
  location.hash = address;
  if (!text.includes(sql)) text = `${text.trimEnd()}\n${sql}`.trimStart();
  execute(sql);
}

/** @param {string} sql */
function edit(sql) {
  text = sql;
  redraw();
}

/** @param {string} sql */
function execute(sql) {
  run?.stop();
  run = new Run(sql);
  run.start(() => live && !document.hidden && location.hash === address);
  redraw();
}

function runSelection() {
  const { selectionStart, selectionEnd, placeholder } = textArea();
  execute(text.slice(selectionStart, selectionEnd) || text.trimEnd() || placeholder);
}

function stop() {
  run?.stop();
  redraw();
}

/** @param {KeyboardEvent} event */
function onkeydown(event) {
  if (event.key === "Escape") stop();
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    runSelection();
  }
}

function toolbar() {
  const toggleLive = () => {
    live = !live;
    redraw();
  };
  return h("div.toolbar", {},
    h("button.primary", { onclick: runSelection }, "Run"),
    h("button", { onclick: stop, disabled: !run?.active }, "Stop"),
    h("label", {}, h("input", { type: "checkbox", checked: live, onchange: toggleLive }), "Keep results live"),
    !text && h("button.plain", { onclick: () => edit(example) }, "Try an example"),
    h("span.note", {}, h("kbd", {}, "Ctrl"), h("kbd", {}, "Enter"), " runs the selection, or all ", h("kbd", {}, "Esc"), " stops"));
}

/** @param {rest.Rows} tables */
function tableList(tables) {
  return card("Tables", null, tables.length === 0 ? empty("No tables yet") : h("ul.tables", {}, tables.map(([name, kind]) =>
    h("li", {}, h("button.plain", { title: name ?? "", onclick: () => showTable(name ?? "") }, h("span.clipped", {}, name), h("span.note", {}, kind))))));
}
