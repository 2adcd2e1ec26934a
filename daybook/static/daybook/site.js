// Comforts only: every page and form works without this.

// The server draws times in the zone that this cookie names. The first page is drawn again once it is known.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const zoneCookie = `zone=${encodeURIComponent(zone)}`;
const knowsZone = () => document.cookie.split("; ").includes(zoneCookie);
if (!knowsZone()) {
  document.cookie = `${zoneCookie}; path=/; max-age=31536000; samesite=lax`;
  const drawnIn = document.querySelector("[data-zone]")?.dataset.zone ?? zone;
  if (knowsZone() && drawnIn !== zone && !document.querySelector("[role=alert]")) location.reload();
}

// A second press of a form's button, while the first is on its way, does nothing.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" || event.defaultPrevented) return;
  if (form.hasAttribute("aria-busy")) event.preventDefault();
  form.setAttribute("aria-busy", "true");
});
addEventListener("pageshow", () => {
  for (const form of document.querySelectorAll("form[aria-busy]")) form.removeAttribute("aria-busy");
});

// A link that loads a fragment beneath itself puts it away again.
document.addEventListener("htmx:confirm", (event) => {
  const opener = event.detail.elt;
  if (!opener.hasAttribute("aria-expanded")) return;
  const wasOpen = opener.getAttribute("aria-expanded") === "true";
  opener.setAttribute("aria-expanded", !wasOpen);
  if (wasOpen) {
    event.preventDefault();
    event.detail.target.replaceChildren();
  }
});

// A common reason fills the field that it belongs to.
document.addEventListener("click", (event) => {
  const choice = event.target.closest("[data-reason]");
  if (choice) choice.form.elements.reason.value = choice.dataset.reason;
});

// j and k step through [data-row] links; any other key presses the control whose data-key it is.
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.matches("[name=reason]")) {
    event.target.form.requestSubmit();
  }
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") {
    const open = event.target.closest("details[open]");
    open?.removeAttribute("open");
    open?.querySelector("summary").focus();
    return;
  }
  if (event.repeat && !"jk".includes(event.key)) return;
  if (event.target.closest("input, textarea, select, details[open] form")) return;
  const rows = [...document.querySelectorAll("[data-row]")];
  const step = { j: 1, k: -1 }[event.key];
  const control = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (step && rows.length) {
    const at = rows.indexOf(document.activeElement);
    rows[at < 0 ? 0 : at + step]?.focus();
  } else if (control) {
    event.preventDefault();
    control.click();
    control.closest("details[open]")?.querySelector("[name=reason]")?.focus();
  }
});
