// Picks the page that the address names, and loads it again each second while it can be seen.

/** @import * as rest from "rest" */
/** @import { Content } from "./dom.js" */
/** @import { Page } from "./shell.js" */
import * as api from "./api.js";
import { clusterPage } from "./cluster/page.js";
import { consolePage } from "./console/page.js";
import { h, mount, redraw, redrawSoon } from "./dom.js";
import { jobPage } from "./job/page.js";
import { jobsPage } from "./jobs/page.js";
import { outageBanner, topBar } from "./shell.js";
import { loading } from "./widgets.js";

const refreshEvery = 1000;

/** @typedef {{page: Page, draw?: (config: rest.Config) => Content, loadedAt?: number}} Visit */

/** @type {Visit} */
let visit;
/** @type {rest.Config | undefined} */
let config;
/** @type {api.Failure | undefined} */
let failure;

// To ask again would have the browser prompt for a password each second.
const signedOut = () => failure?.status === 401;

/** @returns {Page} */
function pageOfAddress() {
  const [, section, name] = location.hash.split("/");
  if (section === "cluster") return clusterPage;
  if (section === "console") return consolePage;
  // Unlike decodeURIComponent, this takes a stray percent sign.
  return section === "jobs" && name ? jobPage(new URLSearchParams(`name=${name}`).get("name") ?? "") : jobsPage;
}

/** @param {Visit} own */
async function refresh(own) {
  try {
    if (!config || failure) config = await api.config();
    own.draw = await own.page.load();
    own.loadedAt = Date.now();
    if (own === visit) failure = undefined;
  } catch (error) {
    if (own === visit) failure = api.asFailure(error);
  }
  redraw();
}

async function openPage() {
  const own = (visit = { page: pageOfAddress() });
  document.title = `${own.page.title} · millrace`;
  mount(view);
  scrollTo(0, 0);
  // The link that led here may be gone, which would leave the keyboard nowhere.
  if (document.activeElement === document.body && config) document.querySelector("main")?.focus({ preventScroll: true });
  while (own === visit && !signedOut()) {
    const began = performance.now();
    if (!document.hidden) await refresh(own);
    // A page that is slow to load leaves the server at least as long to rest.
    await new Promise((resolve) => setTimeout(resolve, Math.max(refreshEvery, performance.now() - began)));
  }
}

function view() {
  const { page, draw, loadedAt } = visit;
  return [
    topBar(page, config),
    failure && outageBanner(failure, loadedAt, !signedOut()),
    h("main", { key: location.hash, tabindex: -1, class: failure && "stale" }, draw && config ? draw(config) : !failure && loading()),
  ];
}

addEventListener("hashchange", openPage);
addEventListener("resize", redrawSoon);
openPage();
