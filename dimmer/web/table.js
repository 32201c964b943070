// A table that is redrawn every second without losing the reader's focus or selection, and that shows only the
// head of a long list, so that its cost doesn't grow with the site.
import { element } from "./dom.js";
import { percent } from "./format.js";

/** @typedef {HTMLTableCellElement[]} Row */

const rowsMore = 100;

/**
 * @param {Node | string} content
 * @param {string} className
 * @returns {HTMLTableCellElement}
 */
export function cell(content, className = "") {
  return element("td", { className }, content);
}

/**
 * @param {number | null} share
 * @param {string} tone
 * @returns {HTMLTableCellElement}
 */
export function barCell(share, tone = "") {
  if (share === null) return cell("no reading", "short doubtful");
  const fill = element("i");
  fill.style.width = percent(Math.min(Math.max(share, 0), 1), 0);
  return element("td", { className: `short ${tone}` }, element("span", { className: "bar" }, fill), percent(share));
}

/**
 * Leaves alone the children that are already as wanted.
 * @param {Element} parent
 * @param {Element[]} wanted
 */
export function patch(parent, wanted) {
  wanted.forEach((fresh, index) => {
    const old = parent.children[index];
    if (!old) parent.append(fresh);
    else if (old instanceof HTMLTableRowElement) patch(old, [...fresh.children]);
    else if (!old.isEqualNode(fresh)) {
      const hadFocus = old.contains(document.activeElement);
      old.replaceWith(fresh);
      if (hadFocus) fresh.querySelector("button")?.focus({ preventScroll: true });
    }
  });
  while (parent.children.length > wanted.length) parent.lastElementChild?.remove();
}

/** @template Item */
export class Table {
  /**
   * @param {HTMLElement} panel the table goes at its end, and obeys its search field
   * @param {object} layout
   * @param {string[]} layout.columns
   * @param {(item: Item) => Row} layout.row
   * @param {string} layout.empty
   * @param {number} [layout.head] how many rows to show at first
   * @param {(item: Item) => string} [layout.words] what a search looks through
   * @param {(value: string) => void} [layout.onButton] hears the value of a button in a row
   */
  constructor(panel, layout) {
    this.layout = layout;
    /** @type {Item[]} */
    this.items = [];
    this.extra = 0;
    this.body = element("tbody");
    this.note = element("span");
    this.more = element("button", { type: "button", className: "link" });
    const header = element("tr", {}, ...layout.columns.map((name) => element("th", { scope: "col" }, name)));
    this.table = element("table", {}, element("thead", {}, header), this.body);
    panel.append(element("div", { className: "scroll" }, this.table),
      element("p", { className: "hint" }, this.note, " ", this.more));

    this.search = /** @type {HTMLInputElement | null} */ (panel.querySelector("input[type=search]"));
    this.search?.addEventListener("input", () => this.show(this.items));
    this.more.onclick = () => {
      this.extra = this.more.value === "more" ? this.extra + rowsMore : 0;
      this.show(this.items);
    };
    this.body.onclick = ({ target }) => {
      if (target instanceof HTMLButtonElement) layout.onButton?.(target.value);
    };
  }

  /** @returns {string} */
  get query() {
    return this.search?.value.trim().toLowerCase() ?? "";
  }

  /** @param {Item[]} items */
  show(items) {
    const { row, empty, words, head = 12 } = this.layout;
    const query = this.query;
    this.items = items;
    const found = query && words ? items.filter((item) => words(item).toLowerCase().includes(query)) : items;
    const shown = found.slice(0, head + this.extra);
    patch(this.body, shown.map((item) => element("tr", {}, ...row(item))));

    const cut = shown.length < found.length;
    this.table.hidden = shown.length === 0;
    if (shown.length === 0) this.note.textContent = query ? "Nothing matches." : empty;
    else this.note.textContent = cut ? `${shown.length} of ${found.length.toLocaleString("en")} shown.` : "";
    this.more.hidden = !cut && shown.length <= head;
    this.more.value = cut ? "more" : "fewer";
    this.more.textContent = `Show ${this.more.value}`;
  }
}
