// What surrounds every page: the navigation, and the warning that its figures are stale.

/** @import * as rest from "rest" */
/** @import { Failure } from "./api.js" */
/** @import { Content } from "./dom.js" */
import { h } from "./dom.js";
import * as format from "./format.js";
import { themeButton } from "./theme.js";

/**
 * @typedef {object} Page
 * @property {string} title
 * @property {"jobs" | "cluster" | "console"} section
 * @property {() => Promise<(config: rest.Config) => Content>} load Fetches what the page shows, and returns how to draw it.
 */

const sections = { jobs: "Jobs", cluster: "Cluster", console: "SQL console" };

/** @param {Page} page @param {rest.Config | undefined} config */
export function topBar(page, config) {
  return h("header.top", {},
    h("a.brand", { href: "#/jobs" }, h("img", { src: "ui/icon.svg", alt: "" }), "millrace"),
    h("nav", {}, Object.entries(sections).map(([section, label]) =>
      h("a", { href: `#/${section}`, "aria-current": section === page.section && "page" }, label))),
    h("span.note", {}, config && [config.user, config["read-only"] && " (read only)", " · ", config.version]),
    themeButton());
}

/** @param {Failure} failure @param {number | undefined} loadedAt @param {boolean} retrying */
export function outageBanner(failure, loadedAt, retrying) {
  return h("div.outage", { role: "alert" },
    h("strong", {}, failure.message),
    loadedAt && h("span", {}, `What you see is from ${format.moment(loadedAt)} UTC.`),
    h("span", {}, retrying ? "Trying again…" : "Reload the page to sign in."));
}
