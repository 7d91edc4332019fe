const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const facets = ["cluster", "namespace", "kind", "state"];
const notices = new Map();

function notify(topic, text) {
  if (text) notices.set(topic, text);
  else notices.delete(topic);
  const joined = [...notices.values()].join(" ");
  if (byId("notice").textContent !== joined) byId("notice").textContent = joined;
  byId("notice").hidden = !joined;
}

// unpack makes elements of an item's body, which comes as text so that a thousand of them load quickly.
function unpack(item) {
  const packed = item?.querySelector(":scope > noscript");
  if (packed) packed.outerHTML = packed.textContent;
}

const entities = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&#34;": '"', "&#39;": "'", "&#43;": "+" };

// Reading an item's text is the slow part of a search, so it is kept until the item changes.
const texts = new WeakMap();
function textOf(item) {
  const read = (node) =>
    node.localName === "noscript" ? node.textContent.replace(/<[^>]*>/g, "").replace(/&#?\w+;/g, (entity) => entities[entity]) : node.textContent;
  if (!texts.has(item)) texts.set(item, [...item.children].map(read).join(" ").toLowerCase());
  return texts.get(item);
}

function hide(element, hidden) {
  if (element.hidden !== hidden) element.hidden = hidden;
}

function say(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = facets.map((facet) => [facet, byId(facet).value]).filter(([, value]) => value);
  // Plans have no kind or state, and an item may concern several namespaces.
  const has = (item, [facet, value]) =>
    facet === "namespace" ? item.dataset.namespace.split(" ").includes(value) : (item.dataset[facet] ?? value) === value;
  for (const item of all(".item")) {
    hide(item, !(chosen.every((choice) => has(item, choice)) && words.every((word) => textOf(item).includes(word))));
  }
  for (const group of all(".group, .story")) hide(group, !group.querySelector(".item:not([hidden])"));

  const filtering = words.length + chosen.length > 0;
  const counts = (name) => [all(`.${name}:not([hidden])`).length, all(`.${name}`).length];
  const shown = (name) => `${counts(name).join(" of ")} ${name}s`;
  say("matches", filtering ? (byId("plans") ? ["finding", "plan"] : ["finding"]).map(shown).join(", ") : "");
  const [matching, total] = counts("finding");
  say("no-match", total === 1 ? "The one finding does not match this filter." : `None of ${total} findings match this filter.`);
  hide(byId("no-match"), matching > 0 || total === 0);
  hide(byId("clear"), !filtering);
}

// The address holds the filters, so that a link or a reload shows the same.
const controls = { q: "search", ...Object.fromEntries(facets.map((facet) => [facet, facet])) };

function applyFilters() {
  filter();
  for (const story of all(".story")) if (story.querySelector(".item[hidden]")) story.open = true;
  const address = new URL(location);
  for (const [name, id] of Object.entries(controls)) {
    if (byId(id).value) address.searchParams.set(name, byId(id).value);
    else address.searchParams.delete(name);
  }
  if (address.href !== location.href) history.replaceState(null, "", address);
}

function restoreFilters() {
  for (const [name, id] of Object.entries(controls)) {
    const value = new URLSearchParams(location.search).get(name) ?? "";
    byId(id).value = value;
    if (byId(id).value !== value) byId(id).add?.(new Option(value, value, false, true));
    if (value) byId(id).classList.remove("unused");
  }
  applyFilters();
}

function clearFilters() {
  for (const id of Object.values(controls)) byId(id).value = "";
  applyFilters();
}

function expand(details) {
  unpack(details);
  details.open = true;
}

// reveal opens what the address points at. On arrival, the address's own filters stay.
function reveal(arriving) {
  const id = new URLSearchParams("id=" + location.hash.slice(1)).get("id");
  unpack(byId(id.split("-", 2).join("-")));
  const target = id && byId(id);
  notify("link", !target && id.startsWith("finding-") && "The linked finding is not in this report. It may have cleared, or been forgotten since it was resolved.");
  if (!target || (arriving && target.closest("[hidden]"))) return;
  if (target.closest("[hidden]")) clearFilters();
  for (let open = target.closest("details"); open; open = open.parentElement.closest("details")) expand(open);
  target.querySelector(":scope > summary")?.focus({ preventScroll: true });
  target.scrollIntoView({ block: target.closest(".evidence") ? "nearest" : "start" });
}

// Without a secure context there is no clipboard API; the selection is then the way to copy.
async function copy(button) {
  const code = button.nextElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(code);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  byId("theme").textContent = theme === "dark" ? "Light" : "Dark";
}

function step(by) {
  const summaries = all(":is(details.item, .story) > summary").filter((summary) => summary.checkVisibility());
  const at = summaries.indexOf(document.activeElement.closest(".item, .story")?.firstElementChild);
  summaries[at < 0 ? 0 : at + by]?.focus();
}

document.addEventListener("input", ({ target }) => target.closest("search") && applyFilters());
document.addEventListener("toggle", ({ target }) => target.open && unpack(target), true);
document.addEventListener("click", ({ target }) => {
  if (target.matches(".copy")) copy(target);
  if (target.id === "clear") clearFilters();
  if (target.id === "theme") setTheme(target.textContent.toLowerCase());
  // A link to where the address already points fires no hashchange.
  if (target.closest("a")?.hash === location.hash) reveal();
});
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("dialog")) return;
  if (event.key === "Escape") {
    byId("search").value = "";
    applyFilters();
    if (event.target.closest("search")) event.target.blur();
  }
  if (event.target.matches("input, select")) return;
  const action = { "/": () => byId("search").focus(), j: () => step(1), k: () => step(-1) }[event.key];
  if (action) {
    event.preventDefault();
    action();
  }
});
addEventListener("hashchange", () => reveal());
// Any earlier, and the browser's own jump to the link would take the focus away again.
addEventListener("load", () => requestAnimationFrame(() => reveal(true)));
addEventListener("beforeprint", () => {
  all(".finding, .plan:has(.trouble-2)").forEach(unpack);
  const closed = all(".story:not([open]), .finding:not([open]), .evidence details:not([open]), .plan:not([open]):has(.trouble-2)");
  for (const details of closed) details.open = true;
  addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)), { once: true });
});

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const followSystem = () => setTheme(prefersDark.matches ? "dark" : "light");
prefersDark.addEventListener("change", followSystem);
followSystem();
all(".item[open]").forEach(unpack);
restoreFilters();
