// Choosing in place of typing. Comforts only: every form that uses this works without it.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function type(field, text) {
  field.value = text;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

// The search box of a checklist. A hidden choice that is ticked is still sent.
function narrow(list) {
  const words = list.querySelector("[type=search]").value.toLowerCase().split(/\s+/);
  const choices = all(".choices label", list);
  for (const choice of choices) {
    const text = `${choice.textContent} ${choice.control.value.split(":").pop()}`.toLowerCase();
    choice.hidden = !words.every((word) => text.includes(word));
  }
  const chosen = choices.filter((choice) => choice.control.checked).length;
  const none = choices.every((choice) => choice.hidden) ? "No name matches. " : "";
  list.querySelector("[role=status]").textContent = `${none}${chosen} of ${choices.length} chosen.`;
}

function makeSearchable(search) {
  const list = search.closest(".checklist");
  search.hidden = false;
  search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  list.addEventListener("input", () => narrow(list));
  narrow(list);
}

// A checklist that mirrors a box of sources. A source is written by its name, and recognised by its id too.
function mirror(picker) {
  const box = document.getElementById(picker.dataset.fills);
  const byName = (tick) => `${tick.value.split(":")[0]}:${tick.parentElement.textContent.trim()}`;
  const isFor = (tick, word) => [tick.value, byName(tick)].some((one) => one.toLowerCase() === word.toLowerCase());
  const follow = () => {
    const words = box.value.split(/[\s,]+/);
    for (const tick of all("[type=checkbox]", picker)) tick.checked = words.some((word) => isFor(tick, word));
    for (const list of all(".checklist:has(.choices)", picker)) narrow(list);
  };
  // A line can hold several sources, and options for them all.
  const without = (tick, line) => {
    const words = line.split(/[\s,]+/);
    if (!words.some((word) => isFor(tick, word))) return line;
    const rest = line.split(/(?<=[\s,])/).filter((word) => !isFor(tick, word.replace(/[\s,]$/, ""))).join("");
    return rest.includes(":") ? rest.trim() : "";
  };
  picker.addEventListener("change", ({ target: tick }) => {
    if (tick.type !== "checkbox") return;
    const lines = box.value.split("\n").map((line) => without(tick, line));
    type(box, [...lines, tick.checked ? byName(tick) : ""].filter(Boolean).join("\n"));
  });
  box.addEventListener("input", follow);
  follow();
}

// Beneath a field, the name of each id in it.
function nameIds(list) {
  const names = new Map(all("option", list).map((option) => [option.value, option.label]));
  for (const field of list.dataset.names.split(" ").map((id) => document.getElementById(id))) {
    const note = Object.assign(document.createElement("p"), { className: "small" });
    const say = () => {
      const ids = new Set(field.value.toUpperCase().split(/\W+/).filter((word) => names.has(word)));
      note.textContent = [...ids].map((id) => `${id} is ${names.get(id)}.`).join(" ");
      note.hidden = !ids.size;
    };
    field.after(note);
    field.addEventListener("input", say);
    say();
  }
}

// A login and a person's name, which become a line of "login = id". It moves to beneath the box that it fills.
function pairUp(picker) {
  const box = document.getElementById(picker.dataset.pairs);
  const [login, person] = all("input", picker);
  const mistake = picker.querySelector("[role=alert]");
  const add = () => {
    const who = login.value.trim().replace(/^@/, "");
    const typed = person.value.trim().toLowerCase();
    const found = all("option", person.list).filter((one) => typed && one.value.toLowerCase().includes(typed));
    mistake.hidden = /^\S+$/.test(who) && found.length === 1;
    mistake.textContent = found.length === 1 ? "Give their GitHub login." : "Pick one person from the list.";
    if (!mistake.hidden) return;
    const isOther = (line) => line.trim() && line.trim().split(/[\s=:,]/)[0].toLowerCase() !== who.toLowerCase();
    type(box, [...box.value.split("\n").filter(isOther), `${who} = ${found[0].value.match(/\((\w+)\)$/)[1]}`].join("\n"));
    login.value = person.value = "";
    login.focus();
  };
  picker.querySelector("button").addEventListener("click", add);
  picker.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    add();
  });
  box.parentElement.append(picker);
}

// Days and a time that write a cron field. The server reads the cron, and its timetable says which days those are.
function writeCron(picker) {
  const at = picker.querySelector("[type=time]");
  const ticks = all("[type=checkbox]", picker);
  const timetable = document.getElementById("timetable");
  const follow = () => {
    if (picker.contains(document.activeElement)) return;
    const weekly = timetable.querySelector("[data-days]")?.dataset ?? { days: "", at: "" };
    for (const tick of ticks) tick.checked = weekly.days.includes(tick.value);
    at.value = weekly.at;
  };
  picker.addEventListener("input", () => {
    const days = ticks.filter((tick) => tick.checked).map((tick) => tick.value);
    const [hour, minute] = at.value.split(":").map(Number);
    const cron = days.length && at.value ? `${minute} ${hour} * * ${days.length === 7 ? "*" : days}` : "";
    type(document.getElementById(picker.dataset.writes), cron);
  });
  timetable.addEventListener("htmx:afterSwap", follow);
  picker.hidden = false;
  follow();
}

function wake(part) {
  all(".checklist [type=search]", part).forEach(makeSearchable);
  all("[data-fills]", part).forEach(mirror);
  all("[data-names]", part).forEach(nameIds);
  all("[data-pairs]", part).forEach(pairUp);
  all("[data-writes]", part).forEach(writeCron);
  for (const list of all("[data-offers]", part)) document.getElementById(list.dataset.offers).setAttribute("list", list.id);
}
wake(document);
document.addEventListener("htmx:afterSettle", (event) => wake(event.target));
