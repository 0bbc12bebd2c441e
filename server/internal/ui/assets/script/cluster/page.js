// The TaskManagers, their slots, and the subtasks in each.

/** @import * as rest from "rest" */
/** @import { Page } from "../shell.js" */
import * as api from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { card, empty, jobLink, tiles } from "../widgets.js";

/** The slots of a job share one of these. Red and amber would read as trouble. */
const hues = [210, 295, 155, 255, 330, 125];

/** @type {Page} */
export const clusterPage = {
  title: "Cluster",
  section: "cluster",
  async load() {
    const { taskmanagers } = await api.taskManagers();
    const jobs = [...new Set(taskmanagers.flatMap((worker) => worker.allocatedSlots.map((slot) => slot.jobId)))];
    return () => [
      h("div.heading", {}, h("h1", {}, "Cluster")),
      totals(taskmanagers, jobs),
      taskmanagers.length > 0 ? taskmanagers.map((worker) => taskManager(worker, jobs)) : h("section.card", {},
        empty("No TaskManager has joined", h("p", {}, "Jobs wait until one does. Start one with ", h("code", {}, "millrace taskmanager"), "."))),
    ];
  },
};

/** @param {rest.TaskManager[]} workers @param {string[]} jobs */
function totals(workers, jobs) {
  const slots = workers.flatMap((worker) => worker.allocatedSlots);
  return tiles([
    ["TaskManagers", workers.length],
    ["Slots in use", slots.length, `by ${format.plural(jobs.length, "job")}`],
    ["Free slots", workers.reduce((total, worker) => total + worker.freeSlots, 0)],
    ["Subtasks", slots.flatMap((slot) => slot.subtasks).length],
  ]);
}

/** @param {rest.TaskManager} worker @param {string[]} jobs */
function taskManager({ id, path, slotsNumber, slotMemory, freeSlots, allocatedSlots }, jobs) {
  const facts = [path, `${allocatedSlots.length} of ${format.plural(slotsNumber, "slot")} in use`, slotsNumber > 0 && `${format.bytes(slotMemory)} each`];
  return card(`TaskManager ${id}`, facts.filter(Boolean).join(" · "),
    slotsNumber === 0 ? empty("No slots in use", h("p", {}, "This TaskManager makes them as jobs need them.")) : h("ul.slots", {},
      allocatedSlots.map((one) => slot(one, hues[jobs.indexOf(one.jobId) % hues.length])),
      Array.from({ length: freeSlots }, () => h("li.slot.free", {}, "Free slot"))));
}

/** @param {rest.Slot} slot @param {number} hue */
function slot({ index, jobName, subtasks }, hue) {
  return h("li.slot", { style: { "--hue": String(hue) } },
    h("header", {}, jobLink(jobName), h("span.note", {}, `Slot ${index}`)),
    h("ul", {}, subtasks.map(({ name, subtask }) => h("li", {}, h("span", {}, name), h("span.note", { title: "Subtask" }, `#${subtask}`)))));
}
