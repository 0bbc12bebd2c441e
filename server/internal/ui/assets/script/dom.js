// Turns a description of the page into elements, and changes only what differs from the last one, so that focus,
// selection and scrolling outlast a refresh. A string only ever becomes a text node or an attribute's value.

/**
 * A function listens to the event that its name, such as "onclick", says. An object is the element's style.
 * An element whose "key" changes is made anew.
 * @typedef {Record<string, string | number | boolean | undefined | ((event: never) => void) | Record<string, string>>} Props
 * @typedef {{tag: string, props: Props, children: (Tag | string)[]}} Tag
 * @typedef {Tag | string | number | false | null | undefined | Contents} Content
 * @typedef {Content[]} Contents
 */

const svg = "http://www.w3.org/2000/svg";

/** @type {WeakMap<Node, Tag>} */
const drawn = new WeakMap();

/**
 * Describes an element. Content that is absent still holds its place, so that its siblings keep theirs.
 * @param {string} selector A tag's name, and any classes, as in "div.card.wide".
 * @param {Props} props
 * @param {Content[]} content
 * @returns {Tag}
 */
export function h(selector, props = {}, ...content) {
  const [tag, ...classes] = selector.split(".");
  const className = [...classes, props.class].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: className || undefined }, children: flatten(content) };
}

/** @param {Content} content @returns {(Tag | string)[]} */
function flatten(content) {
  if (Array.isArray(content)) return content.flatMap(flatten);
  if (typeof content === "number") return [String(content)];
  return [content || ""];
}

/** Makes the children of parent match content. @param {Element} parent @param {Content} content */
export function render(parent, content) {
  const children = flatten(content);
  const nodes = [...parent.childNodes];
  children.forEach((child, i) => {
    const old = nodes.at(i);
    const node = old && suits(old, child) ? old : create(parent, child);
    if (typeof child !== "string") update(/** @type {HTMLElement} */ (node), child);
    else if (node.nodeValue !== child) node.nodeValue = child;
    if (!old) parent.append(node);
    else if (old !== node) old.replaceWith(node);
  });
  for (const extra of nodes.slice(children.length)) extra.remove();
}

/** @param {Node} node @param {Tag | string} child */
function suits(node, child) {
  if (typeof child === "string") return node instanceof Text;
  const old = drawn.get(node);
  return old?.tag === child.tag && old.props.key === child.props.key;
}

/** @param {Element} parent @param {Tag | string} child */
function create(parent, child) {
  if (typeof child === "string") return new Text();
  return document.createElementNS(child.tag === "svg" ? svg : parent.namespaceURI, child.tag);
}

/** @param {HTMLElement} element @param {Tag} next */
function update(element, next) {
  const old = drawn.get(element)?.props ?? {};
  for (const name of Object.keys({ ...old, ...next.props })) {
    const value = next.props[name];
    if (name === "key" || value === old[name]) continue;
    if (name.startsWith("on")) {
      Reflect.set(element, name, typeof value === "function" ? value : null);
    } else if (typeof value === "object") {
      for (const [property, setting] of Object.entries(value)) element.style.setProperty(property, setting);
    } else if (name === "value") {
      Reflect.set(element, name, value);
    } else if (value === undefined || value === false) {
      element.removeAttribute(name);
    } else {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  drawn.set(element, next);
  render(element, next.children);
}

/** @type {() => Content} */
let describePage = () => null;

/** Sets what the page shows. @param {() => Content} describe */
export function mount(describe) {
  describePage = describe;
  redraw();
}

/** Brings the page up to date. */
export function redraw() {
  render(document.body, describePage());
}

let scheduled = false;

/** Redraws before the next frame, once for any number of calls. */
export function redrawSoon() {
  if (scheduled) return;
  scheduled = true;
  requestAnimationFrame(() => {
    scheduled = false;
    redraw();
  });
}
