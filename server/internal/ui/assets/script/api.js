// Calls the REST API. Whatever goes wrong is thrown as a Failure.

/** @import * as rest from "rest" */

const readTimeout = 10_000;

/** The status of a Failure to which the server gave no answer. */
export const noAnswer = 0;

export class Failure extends Error {
  /** @param {number} status @param {rest.Error} fault */
  constructor(status, fault) {
    super(fault.message);
    this.status = status;
    this.fault = fault;
  }
}

/** @param {unknown} error */
export function asFailure(error) {
  if (error instanceof Failure) return error;
  throw error;
}

/** @returns {never} */
function unreachable() {
  throw new Failure(noAnswer, { code: "", message: "The server does not answer." });
}

/** @param {string} path @param {AbortSignal | undefined} signal @param {object} [body] If given, it is posted. */
async function send(path, signal, body) {
  // The page's own address may hold a user and a password, which fetch refuses.
  const url = new URL(path, location.origin + location.pathname);
  const posting = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(url, { signal, ...posting }).catch(unreachable);
  if (response.ok) return response;
  /** @type {Partial<rest.Failure>} */
  const answer = await response.json().catch(() => ({}));
  throw new Failure(response.status, answer.error ?? { code: "", message: `The server answered with status ${response.status}.` });
}

/** @param {string} path @param {object} [body] */
const read = async (path, body) => (await send(path, AbortSignal.timeout(readTimeout), body)).json().catch(unreachable);

/** @param {string} path @param {object} body */
const act = async (path, body) => (await send(path, undefined, body)).json().catch(unreachable);

/** @type {() => Promise<rest.Config>} */
export const config = () => read("config");
/** @type {() => Promise<rest.Overview>} */
export const overview = () => read("overview");
/** @type {() => Promise<rest.TaskManagers>} */
export const taskManagers = () => read("taskmanagers");
/** @type {() => Promise<rest.Jobs>} */
export const jobs = () => read("jobs/overview");
/** @type {(jid: string) => Promise<rest.Job>} */
export const job = (jid) => read(`jobs/${jid}`);
/** @type {(jid: string) => Promise<rest.Diagnosis>} */
export const diagnosis = (jid) => read(`jobs/${jid}/diagnosis`);
/** @type {(jid: string) => Promise<rest.Checkpoints>} */
export const checkpoints = (jid) => read(`jobs/${jid}/checkpoints`);
/** @type {(jid: string) => Promise<rest.Exceptions>} */
export const exceptions = (jid) => read(`jobs/${jid}/exceptions`);
/** @type {(jid: string) => Promise<rest.RejectedRows>} */
export const rejectedRows = (jid) => read(`jobs/${jid}/rejected-rows`);
/** @type {(jid: string, request: string) => Promise<rest.Savepoint>} */
export const savepoint = (jid, request) => read(`jobs/${jid}/savepoints/${request}`);
/** @type {(sql: string) => Promise<rest.Results>} */
export const query = (sql) => read("sql", { sql });

/** @type {(jid: string) => Promise<rest.Results>} */
export const pause = (jid) => act(`jobs/${jid}/pause`, {});
/** @type {(jid: string) => Promise<rest.Results>} */
export const resume = (jid) => act(`jobs/${jid}/resume`, {});
/** @type {(jid: string, request: rest.RescaleRequest) => Promise<rest.Results>} */
export const rescale = (jid, request) => act(`jobs/${jid}/rescale`, request);
/** @type {(jid: string, request: rest.SavepointRequest) => Promise<rest.Trigger>} */
export const beginSavepoint = (jid, request) => act(`jobs/${jid}/savepoints`, request);

/**
 * Runs statements, and yields their results as they are made.
 * @param {string} sql @param {AbortSignal} signal @returns {AsyncGenerator<rest.Event>}
 */
export async function* stream(sql, signal) {
  const { body } = await send("sql/stream", signal, { sql });
  const reader = (body ?? unreachable()).pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { done, value } = await reader.read().catch(unreachable);
    if (done) return;
    const lines = value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) yield JSON.parse(line);
  }
}
