// A text area for SQL. Its own text is invisible, and lies exactly over a coloured copy.

import { h } from "../dom.js";
import { tokens } from "./lexer.js";

const keywords = new Set(`all alter and as asc begin between by cascade case cast commit conflict create cross cumulate delete desc descriptor
  distinct do drop else end except exists explain false flush for from full group having hop if in inner insert intersect interval into is join
  key left like limit materialized not null offset on or order outer over partition pause primary queries query replace resume returning right
  rollback savepoint select session set show streaming subscribe table then to true tumble union update using values view watermark when where
  with`.split(/\s+/));

/** A longer text is left plain, or typing would lag. */
const longestColoured = 50_000;

/** @param {string} sql */
export function highlighted(sql) {
  if (sql.length > longestColoured) return sql;
  return [...tokens(sql)].map(({ kind, text }) => {
    if (kind === "word" && keywords.has(text.toLowerCase())) return h("span.sql-keyword", {}, text);
    return kind === "string" || kind === "number" || kind === "comment" ? h("span", { class: `sql-${kind}` }, text) : text;
  });
}

export const textArea = () => /** @type {HTMLTextAreaElement} */ (document.querySelector(".editor textarea"));

/** @param {string} sql @param {(sql: string) => void} edit */
export function editor(sql, edit) {
  return h("div.editor", {}, h("div", {},
    h("pre.sql", { "aria-hidden": "true" }, highlighted(sql), "\n"),
    h("textarea.sql", {
      value: sql, oninput: () => edit(textArea().value),
      "aria-label": "SQL", placeholder: "SHOW STREAMING QUERIES;", spellcheck: "false", autocapitalize: "off",
    })));
}
