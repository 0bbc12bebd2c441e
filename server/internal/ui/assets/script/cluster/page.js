// The TaskManagers, their slots, and the subtasks in each.

/** @import * as rest from "rest" */
/** @import { Page } from "../shell.js" */
import * as api from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { card, empty, jobLink, tiles } from "../widgets.js";

/** @type {Page} */
export const clusterPage = {
  title: "Cluster",
  section: "cluster",
  async load() {
    const { taskmanagers } = await api.taskManagers();
    return () => [
      h("div.heading", {}, h("h1", {}, "Cluster")),
      totals(taskmanagers),
      taskmanagers.length > 0 ? taskmanagers.map(taskManager) : h("section.card", {},
        empty("No TaskManager has joined", h("p", {}, "Jobs wait until one does. Start one with ", h("code", {}, "millrace taskmanager"), "."))),
    ];
  },
};

/** @param {rest.TaskManager[]} workers */
function totals(workers) {
  const slots = workers.flatMap((worker) => worker.allocatedSlots);
  return tiles([
    ["TaskManagers", workers.length],
    ["Slots in use", slots.length, `by ${format.plural(new Set(slots.map((slot) => slot.jobId)).size, "job")}`],
    ["Free slots", workers.reduce((total, worker) => total + worker.freeSlots, 0)],
    ["Subtasks", slots.flatMap((slot) => slot.subtasks).length],
  ]);
}

/** @param {rest.TaskManager} worker */
function taskManager({ id, path, slotsNumber, slotMemory, freeSlots, allocatedSlots }) {
  const facts = [path, `${allocatedSlots.length} of ${format.plural(slotsNumber, "slot")} in use`, slotsNumber > 0 && `${format.bytes(slotMemory)} each`];
  return card(`TaskManager ${id}`, facts.filter(Boolean).join(" · "),
    slotsNumber === 0 ? empty("No slots in use", h("p", {}, "This TaskManager makes them as jobs need them.")) : h("ul.slots", {},
      allocatedSlots.map(slot),
      Array.from({ length: freeSlots }, () => h("li.slot.free", {}, "Free slot"))));
}

/** @param {rest.Slot} slot */
function slot({ index, jobId, jobName, subtasks }) {
  return h("li.slot", { style: { "--hue": String(hueOf(jobId)) } },
    h("header", {}, jobLink(jobName), h("span.note", {}, `Slot ${index}`)),
    h("ul", {}, subtasks.map(({ name, subtask }) => h("li", {}, h("span", {}, name), h("span.note", { title: "Subtask" }, `#${subtask}`)))));
}

/** Gives the slots of a job one colour, wherever they are. @param {string} jid */
const hueOf = (jid) => [...jid].reduce((hue, digit) => (hue * 31 + digit.charCodeAt(0) * 137) % 360, 0);
