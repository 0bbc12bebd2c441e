// Runs a script, gathers its results, and keeps the last one live: a subscription by its nature, a query by running it again.

/** @import * as rest from "rest" */
import * as api from "../api.js";
import { redrawSoon } from "../dom.js";
import { statementsOf } from "./lexer.js";

/**
 * @typedef {object} Result
 * @property {boolean} endless It is a subscription, whose newest rows are kept, and come first.
 * @property {rest.Column[]} [columns]
 * @property {rest.Rows} rows
 * @property {number} total The rows that came, kept or not.
 * @property {rest.Error[]} notices
 * @property {string} [tag] It is set once the statement has succeeded.
 * @property {rest.Rows} [before] The rows of the run before.
 */

const keptRows = 1000;
const repeatEvery = 1000;
/** A slow query rests this many times as long as it took. */
const restFactor = 4;

const reads = /^(select|with|table|values|show|explain\s+streaming)\b|^\(/i;
const setsSession = /^(set(?!\s+(local|transaction)\b)|reset)\b/i;

export class Run {
  /** @type {Result[]} */
  results = [];
  /** @type {rest.Error | undefined} */
  error;
  /** @type {"running" | "repeating" | "stopped" | "done"} */
  phase = "running";
  /** How long the statements last took. */
  elapsed = 0;
  #stopper = new AbortController();

  /** @param {string} sql */
  constructor(sql) {
    this.sql = sql;
  }

  get active() {
    return this.phase === "running" || this.phase === "repeating";
  }

  stop() {
    if (this.active) this.phase = this.phase === "running" ? "stopped" : "done";
    this.#stopper.abort();
  }

  /** @param {() => boolean} watched Reports that someone wants the result to be live, and can see it. */
  async start(watched) {
    try {
      await this.#execute(this.sql, this.results);
      const again = repetition(this.sql, this.results);
      if (again) await this.#repeat(again, watched);
    } catch (error) {
      // A position in a repetition is not one in the user's text.
      if (this.active) this.error = { ...api.asFailure(error).fault, ...(this.phase === "repeating" && { pos: undefined }) };
    }
    if (this.active) this.phase = "done";
    redrawSoon();
  }

  /** @param {string} sql @param {() => boolean} watched */
  async #repeat(sql, watched) {
    this.phase = "repeating";
    while (this.active) {
      redrawSoon();
      await new Promise((resolve) => setTimeout(resolve, Math.max(repeatEvery, restFactor * this.elapsed)));
      if (!watched()) continue;
      /** @type {Result[]} */
      const results = [];
      await this.#execute(sql, results);
      const last = this.results.length - 1;
      this.results[last] = { ...results[results.length - 2], before: this.results[last].rows };
    }
  }

  /** @param {string} sql @param {Result[]} results */
  async #execute(sql, results) {
    const began = performance.now();
    const statements = statementsOf(sql);
    for await (const event of api.stream(sql, this.#stopper.signal)) {
      if (event.error) throw new api.Failure(200, event.error);
      if (Object.keys(event).length === 0) continue;
      if (results.length === 0 || results[results.length - 1].tag !== undefined) {
        results.push({ endless: /^subscribe\b/i.test(statements[results.length] ?? ""), rows: [], total: 0, notices: [] });
      }
      apply(event, results[results.length - 1]);
      if (results === this.results) redrawSoon();
    }
    if (results.at(-1)?.tag === undefined) {
      throw new api.Failure(api.noAnswer, { code: "", message: "The server hung up before the statement ended." });
    }
    this.elapsed = performance.now() - began;
  }
}

/** @param {rest.Event} event @param {Result} result */
function apply({ columns, rows, notice, tag }, result) {
  result.columns ??= columns;
  result.tag = tag;
  // A subscription's hint is for clients that cannot show it.
  if (notice) result.notices.push(result.endless ? { ...notice, hint: undefined } : notice);
  if (!rows) return;
  result.total += rows.length;
  result.rows = (result.endless ? rows.toReversed().concat(result.rows) : result.rows.concat(rows)).slice(0, keptRows);
}

/**
 * Returns a script that gives the last result again, if that came of a query. The server refuses it any write.
 * @param {string} sql @param {Result[]} results
 */
function repetition(sql, results) {
  const statements = statementsOf(sql);
  const last = statements.at(-1) ?? "";
  if (statements.length !== results.length || !reads.test(last) || !/^(SELECT|SHOW|EXPLAIN)/.test(results.at(-1)?.tag ?? "")) return;
  return [...statements.filter((statement) => setsSession.test(statement)), "BEGIN READ ONLY", last, "COMMIT"].join(";\n");
}
