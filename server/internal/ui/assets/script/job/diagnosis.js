// What holds a job back. Problems are shown in full. Notes change from second to second, so they fold into one line,
// or the page below would jump.

/** @import * as rest from "rest" */
import { h } from "../dom.js";

/** @param {rest.Job} job @param {rest.Finding[]} findings */
export function diagnosis(job, findings) {
  const problems = findings.filter(({ problem }) => problem);
  const notes = findings.filter(({ problem }) => !problem);
  return h("section.diagnosis", { "aria-label": "Diagnosis" },
    findings.length === 0 && h("div.callout.good", {}, line("Diagnosis", "Nothing is holding this job back.")),
    problems.length > 0 && h("div.callout", { class: job.error ? "bad" : "warn" },
      problems.map(({ message, remedy }) => [line("Diagnosis", message), remedyLine(remedy)])),
    notes.length > 0 && h("details.callout.info", {},
      h("summary", {}, line(problems.length > 0 ? "Note" : "Diagnosis", notes[0].message)),
      notes.map(({ message, remedy }, i) => [i > 0 && line("Note", message), remedyLine(remedy)])));
}

/** @param {string} label @param {string} text */
const line = (label, text) => h("span.finding", {}, h("b.toned", {}, label), h("span", {}, text));

/** @param {string} remedy */
const remedyLine = (remedy) => remedy && h("span.finding.remedy", {}, h("b", {}, "Remedy"), h("span", {}, remedy));
