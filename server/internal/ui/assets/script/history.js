// The server keeps no past figures, so the plots show what this tab has seen.

/** @import * as rest from "rest" */

/** @typedef {{at: number, metrics: rest.JobMetrics}} Sample */

const keptFor = 5 * 60_000;

/** @type {Map<string, Sample[]>} */
const samplesByJob = new Map();

/** @param {{jid: string, metrics: rest.JobMetrics}[]} jobs */
export function record(jobs) {
  const at = Date.now();
  for (const { jid, metrics } of jobs) samplesByJob.set(jid, [...samplesOf(jid), { at, metrics }]);
  for (const [jid, samples] of samplesByJob) {
    const recent = samples.filter((sample) => sample.at > at - keptFor);
    if (recent.length > 0) samplesByJob.set(jid, recent);
    else samplesByJob.delete(jid);
  }
}

/** Returns a job's samples, oldest first. @param {string} jid */
export const samplesOf = (jid) => samplesByJob.get(jid) ?? [];
