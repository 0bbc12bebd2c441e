// Enough of SQL's lexical rules to colour a text, and to tell where its statements end.

/** @typedef {{kind: "comment" | "string" | "name" | "number" | "word" | "space" | "symbol", text: string}} Token */

/** Each matches at one place. A quote that is not closed runs to the end. @type {[Token["kind"], RegExp][]} */
const rules = [
  ["space", /\s+/y],
  ["comment", /--[^\n]*/y],
  ["string", /e'(?:[^'\\]|\\[^]|'')*'?|'[^']*'?|(\$(?:[\p{L}_][\p{L}\d_]*)?\$)[^]*?(?:\1|$)/iuy],
  ["name", /"[^"]*"?/y],
  ["number", /\d+\.?\d*/y],
  ["word", /[\p{L}_][\p{L}\d_$]*/uy],
];

/** Returns the end of a block comment, which may hold others. @param {string} sql @param {number} start */
function commentEnd(sql, start) {
  let depth = 0;
  for (const mark of sql.slice(start).matchAll(/\/\*|\*\//g)) {
    depth += mark[0] === "/*" ? 1 : -1;
    if (depth === 0) return start + mark.index + 2;
  }
  return sql.length;
}

/** @param {string} sql @param {number} start @returns {Token} */
function tokenAt(sql, start) {
  if (sql.startsWith("/*", start)) return { kind: "comment", text: sql.slice(start, commentEnd(sql, start)) };
  for (const [kind, rule] of rules) {
    rule.lastIndex = start;
    const match = rule.exec(sql);
    if (match) return { kind, text: match[0] };
  }
  return { kind: "symbol", text: String.fromCodePoint(sql.codePointAt(start) ?? 0) };
}

/** @param {string} sql */
export function* tokens(sql) {
  for (let start = 0; start < sql.length;) {
    const token = tokenAt(sql, start);
    start += token.text.length;
    yield token;
  }
}

/** Returns the statements that are not empty, with spaces for their comments. @param {string} sql */
export function statementsOf(sql) {
  const statements = [""];
  for (const { kind, text } of tokens(sql)) {
    if (text === ";") statements.push("");
    else statements[statements.length - 1] += kind === "comment" ? " " : text;
  }
  return statements.map((statement) => statement.trim()).filter(Boolean);
}

/** @param {string} name */
export const quoteName = (name) => `"${name.replaceAll('"', '""')}"`;
