
// The live page: this continues page.js.

const pollEvery = 2000;
const readersAttributes = new Set(["open", "hidden"]);

// morph makes an element like its fresh version, in place, so that what the reader opened,
// typed, selected or focused stays. Elements with an id are found wherever they were.
function morph(old, fresh, known) {
  if ("own" in fresh.dataset || (fresh.dataset.sum && fresh.dataset.sum === old.dataset.sum)) return;
  texts.delete(old);
  if (old.matches(".item") && !old.querySelector(":scope > noscript")) unpack(fresh);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (readersAttributes.has(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const spare = [...old.childNodes].filter((node) => !node.id);
  const children = [...fresh.childNodes].map((node) => {
    const at = node.id ? -1 : spare.findIndex((other) => other.nodeName === node.nodeName && isOwn(other) === isOwn(node));
    const twin = node.id ? known.get(node.id) : at >= 0 && spare.splice(at, 1)[0];
    if (node.nodeType === Node.TEXT_NODE) {
      if (twin && twin.data !== node.data) twin.data = node.data;
      return twin || node;
    }
    // A new element may hold known ones, as when a finding opens a new section.
    const element = twin || (node.dataset.sum || !node.querySelector("[id]") ? node : node.cloneNode());
    if (element !== node) morph(element, node, known);
    return element;
  });
  const wanted = new Set(children);
  for (const node of [...old.childNodes]) if (!wanted.has(node)) node.remove();
  let next = old.firstChild;
  for (const node of children) {
    if (node === next) next = next.nextSibling;
    else old.insertBefore(node, next);
  }
}

const isOwn = (node) => node.dataset?.own !== undefined;

// holdPlace notes where things are, and returns what puts them back there. The page moves with the most of
// what is in view, or of an open item in view: one closed finding that changes its place takes nobody along.
function holdPlace() {
  const topOf = (element) => element.getBoundingClientRect().top;
  const inView = (element) => {
    const box = element.getBoundingClientRect();
    return box.bottom > byId("findings").offsetHeight && box.top < innerHeight && element.checkVisibility();
  };
  if (scrollY === 0) return () => {};
  const focused = [document.activeElement].filter((element) => element.closest(".item[open]"));
  const marks = [focused, all(".item[open] :is(summary, h3, pre, p, dt, tr)"), all("#report :is(h1, h2, li, summary, .row)")]
    .values().map((elements) => elements.filter(inView)).find((elements) => elements.length > 0) ?? [];
  const tops = marks.map(topOf);
  return () => {
    const moves = marks.flatMap((mark, i) => (mark.checkVisibility() ? [topOf(mark) - tops[i]] : [])).sort((a, b) => a - b);
    if (moves.length > 0) scrollBy(0, moves[moves.length >> 1]);
  };
}

function show(fresh) {
  const focused = document.activeElement;
  const restorePlace = holdPlace();
  const options = facets.map((facet) => byId(facet).selectedOptions[0]);

  const known = new Map(all("#report [id]").map((element) => [element.id, element]));
  // A new finding comes closed if the reader is in the middle of another.
  if (all(".finding[open]").length) fresh.querySelector(".finding[open]")?.removeAttribute("open");
  morph(byId("report"), fresh, known);
  facets.forEach((facet, i) => {
    if (!options[i].isConnected) byId(facet).append(options[i]);
    options[i].selected = true;
  });
  // What the reader has open stays in sight when a story forms around it.
  for (const story of all(".story")) if (!known.has(story.id) && story.querySelector(".item[open]")) story.open = true;
  all(".item[open]").forEach(unpack);
  filter();
  document.title = `${document.querySelector("h1").textContent} · analyzerd`;

  if (focused.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
  restorePlace();
  if (notices.has("link")) reveal(true);
}

async function fetchReport(since) {
  const response = await fetch(`${location.origin}${location.pathname}?since=${since}`, { signal: AbortSignal.timeout(30000) });
  // Parsed as part of this document, the bodies stay packed.
  const fresh = document.createRange().createContextualFragment(response.ok ? await response.text() : "").getElementById("report");
  if (!fresh) throw new Error(`status ${response.status}`);
  // A restarted daemon counts its revisions anew, and may leave out what this page never had.
  const lacking = [...fresh.querySelectorAll("[data-kept]")].some((kept) => byId(kept.id)?.dataset.sum !== kept.dataset.sum);
  return lacking && since > 0 ? fetchReport(0) : fresh;
}

let answered = new Date();
async function refresh() {
  const fresh = await fetchReport(byId("report").dataset.revision).catch(() => null);
  if (fresh) {
    answered = new Date();
    show(fresh);
  } else {
    // Its last word on itself no longer holds.
    byId("status").className = document.querySelector("h1").className = "bad";
    byId("status").firstElementChild.textContent = "The daemon cannot be reached, so what follows may be out of date.";
  }
  notify("live", !fresh && `The daemon cannot be reached. This is its report of ${answered.toISOString().slice(0, 19).replace("T", " ")} UTC. Still trying.`);
  say("live", fresh ? byId("status").dataset.name : "Not live");
  byId("live").className = byId("status").className;
}

async function poll() {
  try {
    if (!document.hidden) await refresh();
  } finally {
    setTimeout(poll, pollEvery);
  }
}
setTimeout(poll, pollEvery);

// sendAcknowledgement returns what went wrong, if anything did.
async function sendAcknowledgement(id, method, body) {
  try {
    const address = new URL(`api/v1/findings/${id}/acknowledgement`, location.origin + location.pathname);
    const response = await fetch(address, { method, body: JSON.stringify(body), headers: { "Content-Type": "application/json" } });
    return response.ok ? "" : `The daemon says: ${await response.text()}`;
  } catch {
    return "The daemon cannot be reached.";
  }
}

const dialog = byId("acknowledge");
const complain = (text) => (dialog.querySelector("[role=alert]").textContent = text);
document.addEventListener("click", async ({ target }) => {
  if (target.dataset.acknowledge) {
    dialog.dataset.finding = target.dataset.acknowledge;
    complain("");
    dialog.showModal();
  }
  if (target.matches("dialog .cancel")) dialog.close();
  if (target.dataset.unacknowledge) notify("acknowledge", await sendAcknowledgement(target.dataset.unacknowledge, "DELETE"));
});
dialog.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (!complain(await sendAcknowledgement(dialog.dataset.finding, "PUT", Object.fromEntries(new FormData(event.target))))) dialog.close();
});
