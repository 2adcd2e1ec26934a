// #live asks for its page every few seconds. The answer is patched in, not swapped in: an element that is still
// there stays the same element, so it keeps the keyboard's focus, a click that has begun, and what was typed in it.

const LIVE_PARTS = ["live", "open-count", "stalled"];
const show = (id, shown) => (document.getElementById(id).hidden = !shown);
const isLive = (event) => event.detail.target?.id === "live";

// An open form must go on naming what its reader saw, and a refusal or a selection must stay to be read.
const isInUse = (region) =>
  region.querySelector("details[open], [aria-expanded=true], form[aria-busy]") ||
  [...region.querySelectorAll("[role=alert], textarea, input")].some(
    (one) => one.checkVisibility() && (one.role === "alert" || one.value !== one.defaultValue),
  ) ||
  !getSelection().isCollapsed;

const idOf = (node) => node.getAttribute?.("id");
const idsIn = (node) => [node, ...(node.querySelectorAll?.("[id]") ?? [])].map(idOf).filter(Boolean);

// The first node from `node` on that stands for `wanted`. Nodes are told apart by the ids on or inside them.
function counterpart(node, wanted) {
  if (wanted.nodeType !== Node.ELEMENT_NODE) return node?.nodeName === wanted.nodeName ? node : null;
  const ids = new Set(idsIn(wanted));
  for (; node; node = node.nextSibling) {
    const own = idsIn(node);
    if (!ids.size && own.length) return null;
    const isAlike = node.nodeName === wanted.nodeName && idOf(node) === idOf(wanted);
    if (isAlike && (!ids.size || own.some((id) => ids.has(id)))) return node;
  }
  return null;
}

function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  if (old.matches("textarea")) return;
  let next = old.firstChild;
  const dropUntil = (kept) => {
    while (next !== kept) {
      const gone = next;
      next = next.nextSibling;
      gone.remove();
    }
  };
  for (const wanted of [...fresh.childNodes]) {
    const kept = counterpart(next, wanted);
    if (kept) {
      dropUntil(kept);
      patch(kept, wanted);
      next = kept.nextSibling;
    } else {
      old.insertBefore(wanted, next);
    }
  }
  dropUntil(null);
}

function update(region, html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const focused = idOf(document.activeElement);
  const isPaused = Boolean(isInUse(region));
  show("paused", isPaused);
  if (document.querySelector("#live :active")) return; // nothing may move under a pressed button
  document.title = page.title;
  for (const id of LIVE_PARTS) {
    const fresh = page.getElementById(id);
    if (fresh && !(isPaused && id === "live")) patch(document.getElementById(id), fresh);
  }
  htmx.process(region);
  if (document.activeElement === document.body) document.getElementById(focused)?.focus({ preventScroll: true });
}

document.addEventListener("htmx:beforeRequest", (event) => {
  if (isLive(event) && document.hidden) event.preventDefault();
});
document.addEventListener("htmx:beforeSwap", (event) => {
  const { xhr, target, requestConfig } = event.detail;
  const wasSignedOut = new URL(xhr.responseURL).pathname === "/accounts/login/" && requestConfig.verb === "get";
  if (!isLive(event) && !wasSignedOut) return;
  event.detail.shouldSwap = false;
  const hasFailed = wasSignedOut || xhr.status >= 400;
  show("offline", hasFailed);
  if (!hasFailed) update(target, xhr.responseText);
});
document.addEventListener("htmx:sendError", () => show("offline", true));
