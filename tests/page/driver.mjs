// Runs the script of a run's page on as much of a DOM as it needs, and prints what it drew: `driver.mjs PAGE`.

import { readFileSync } from "node:fs";

const ROW_HEIGHT = 25;

class Element {
  /** @type {(Element | string)[]} */
  children = [];
  /** @type {Element | undefined} */
  parent;
  className = "";
  scrollTop = 0;
  offsetHeight = ROW_HEIGHT;
  style = { setProperty() {} };

  addEventListener() {}
  remove() {}

  /** @param {(Element | string)[]} children */
  append(...children) {
    for (const child of children) if (child instanceof Element) child.parent = this;
    this.children.push(...children);
  }

  /** @param {(Element | string)[]} children */
  replaceChildren(...children) {
    this.children = [];
    this.append(...children);
  }

  get offsetTop() {
    return ROW_HEIGHT * (this.parent?.children.indexOf(this) ?? 0);
  }

  /** @returns {string} */
  get textContent() {
    return this.children.map((child) => (child instanceof Element ? child.textContent : child)).join(" ");
  }
}

const page = readFileSync(process.argv[2], "utf8");
const scriptAfter = (/** @type {string} */ tag) => page.split(tag)[1].split("</script>")[0];
const byId = Object.fromEntries(["data", "header", "notices", "structure", "timeline", "details"].map((id) => [id, new Element()]));
byId.data.append(scriptAfter('id="data">'));
Object.assign(globalThis, {
  Option: Element,
  document: { createElement: () => new Element(), getElementById: (/** @type {string} */ id) => byId[id], querySelectorAll: () => [] },
});
await import(`data:text/javascript,${encodeURIComponent(scriptAfter('<script type="module">'))}`);

const list = /** @type {Element} */ (byId.timeline.children[1]);
const rows = /** @type {Element[]} */ (list.children).map((row) => ({
  classes: row.className.trim(),
  label: /** @type {Element} */ (row.children[0]).textContent,
}));
console.log(JSON.stringify({ rows, first_in_view: list.scrollTop / ROW_HEIGHT, details: byId.details.textContent }));
