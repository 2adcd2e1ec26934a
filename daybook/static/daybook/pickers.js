// The search box of a checklist. A hidden choice that is ticked is still sent.

function narrow(list) {
  const words = list.querySelector("[type=search]").value.toLowerCase().split(/\s+/);
  const choices = [...list.querySelectorAll(".choices label")];
  for (const choice of choices) {
    const text = `${choice.textContent} ${choice.control.value.split(":").pop()}`.toLowerCase();
    choice.hidden = !words.every((word) => text.includes(word));
  }
  const chosen = choices.filter((choice) => choice.control.checked).length;
  const none = choices.every((choice) => choice.hidden) ? "No name matches. " : "";
  list.querySelector("[role=status]").textContent = `${none}${chosen} of ${choices.length} chosen.`;
}

function wake() {
  for (const search of document.querySelectorAll(".checklist [type=search][hidden]")) {
    const list = search.closest(".checklist");
    search.hidden = false;
    search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
    list.addEventListener("input", () => narrow(list));
    narrow(list);
  }
}
wake();
document.addEventListener("htmx:afterSettle", wake);
