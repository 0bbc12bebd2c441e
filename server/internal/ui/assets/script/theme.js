// Light or dark: the system's choice, until the user makes one.

import { h } from "./dom.js";

const storageKey = "millrace-theme";
const root = document.documentElement;

root.dataset.theme = localStorage.getItem(storageKey) ?? "";

function toggle() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  localStorage.setItem(storageKey, root.dataset.theme);
}

export function themeButton() {
  const label = "Switch between light and dark";
  return h("button.plain", { onclick: toggle, title: label, "aria-label": label },
    h("svg.icon", { viewBox: "0 0 16 16" },
      h("circle", { cx: 8, cy: 8, r: 6.5, fill: "none", stroke: "currentColor", "stroke-width": 1.5 }),
      h("path", { d: "M8 1.5a6.5 6.5 0 0 1 0 13z", fill: "currentColor" })));
}
