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

// Reading an item's text is the slow part of a search, so it is kept until the item changes.
const texts = new WeakMap();
function textOf(item) {
  if (!texts.has(item)) texts.set(item, item.textContent.toLowerCase());
  return texts.get(item);
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = facets.map((facet) => [facet, byId(facet).value]).filter(([, value]) => value);
  // Plans have no kind or state, and a silenced finding has two states.
  const has = (item, [facet, value]) =>
    facet === "state" ? (item.dataset.state?.split(" ").includes(value) ?? true) : (item.dataset[facet] ?? value) === value;
  for (const item of all(".item")) {
    item.hidden = !(chosen.every((choice) => has(item, choice)) && words.every((word) => textOf(item).includes(word)));
  }
  for (const group of all(".group")) group.hidden = !group.querySelector(".item:not([hidden])");

  const filtering = words.length + chosen.length > 0;
  const shown = (name) => `${all(`.${name}:not([hidden])`).length} of ${all(`.${name}`).length} ${name}s`;
  const matches = filtering ? (byId("plans") ? ["finding", "plan"] : ["finding"]).map(shown).join(", ") : "";
  if (byId("matches").textContent !== matches) byId("matches").textContent = matches;
  byId("clear").hidden = !filtering;
}

function clearFilters() {
  for (const id of ["search", ...facets]) byId(id).value = "";
  filter();
}

// reveal opens what the address points at.
function reveal() {
  const id = new URLSearchParams("id=" + location.hash.slice(1)).get("id");
  const target = id && byId(id);
  notify("link", !target && id.startsWith("finding-") && "The linked finding is not in this report. It may have cleared, or been forgotten since it was resolved.");
  if (!target) return;
  if (target.closest("[hidden]")) clearFilters();
  for (let open = target.closest("details"); open; open = open.parentElement.closest("details")) open.open = true;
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
  const summaries = all("details.item:not([hidden]) > summary");
  const at = summaries.indexOf(document.activeElement.closest(".item")?.firstElementChild);
  summaries[at < 0 ? 0 : at + by]?.focus();
}

document.addEventListener("input", filter);
document.addEventListener("click", ({ target }) => {
  if (target.matches(".copy")) copy(target);
  if (target.id === "clear") clearFilters();
  if (target.id === "theme") setTheme(target.textContent.toLowerCase());
  // A link to where the address already points fires no hashchange.
  if (target.closest("a")?.hash === location.hash) reveal();
});
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const action = { "/": () => byId("search").focus(), j: () => step(1), k: () => step(-1) }[event.key];
  if (action) {
    event.preventDefault();
    action();
  }
});
addEventListener("hashchange", reveal);
// Any earlier, and the browser's own jump to the link would take the focus away again.
addEventListener("load", () => requestAnimationFrame(reveal));
addEventListener("beforeprint", () => {
  const closed = all(".finding:not([open]), .evidence details:not([open]), .plan:not([open]):has(.trouble-2)");
  for (const details of closed) details.open = true;
  addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)), { once: true });
});

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const followSystem = () => setTheme(prefersDark.matches ? "dark" : "light");
prefersDark.addEventListener("change", followSystem);
followSystem();
filter();
