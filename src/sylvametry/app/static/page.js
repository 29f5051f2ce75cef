// Sends each click or entry to the server, in order, and shows the parts of the page that come back.
// The work itself is on the server. This tab keeps only the secret that reaches it.
"use strict";

const POLL_BUSY = 120; // ms
const POLL_IDLE = 1500;
const language = document.documentElement.dataset.language;
const byId = (id) => document.getElementById(id);
const pause = (ms) => new Promise((done) => setTimeout(done, ms));
let shown = { version: -1, busy: false };
let queue = Promise.resolve();
let queued = 0;
let isSwapping = false;
const turning = []; // the tasks that were chosen, and are not shown yet
const taskNow = () => turning.at(-1) ?? shown.task;

class Refused extends Error {}

// Tries until the server answers, so that nothing is lost while the connection is down.
async function ask(path, options = {}) {
  for (;;) {
    try {
      if (!sessionStorage.secret) sessionStorage.secret = (await (await fetch("new", { method: "POST" })).json()).secret;
      const answer = await fetch(address(path), options);
      byId("lost").hidden = true;
      if (answer.ok) return await answer.json();
      if (answer.status === 410) {
        sessionStorage.removeItem("secret");
        byId("restarted").hidden = false;
      }
      shown.version = -1;
      throw new Refused();
    } catch (error) {
      if (error instanceof Refused || (options.method === "PUT" && (await isAnswering()))) throw new Refused();
      byId("lost").hidden = false;
      await pause(POLL_IDLE);
    }
  }
}

const address = (path) => `w/${sessionStorage.secret}/${path}${path.includes("?") ? "&" : "?"}lang=${language}`;
const isAnswering = () => fetch("static/page.css", { method: "HEAD" }).then(() => true, () => false);

// Steps are taken one after another, so a run waits for the uploads before it.
function inTurn(step) {
  queued += 1;
  queue = queue.then(step).catch(() => {}).finally(() => (queued -= 1));
  return queue;
}

async function post(action, given) {
  show(await ask(action, { method: "POST", body: JSON.stringify(given) }));
}

function send(action, given = {}) {
  const task = taskNow();
  const turnsTo = action === "task" ? given.value : given.job;
  if (turnsTo) turning.push(turnsTo);
  byId("upload_failed").hidden = byId("restarted").hidden = true;
  const step = () => (action === "run" && !byId("upload_failed").hidden ? null : post(action, { task, ...given }));
  return inTurn(step).then(() => turnsTo && turning.shift());
}

function upload(input) {
  const given = { task: taskNow(), name: input.dataset.name, batch: crypto.randomUUID() };
  const files = [...input.files];
  input.value = "";
  if (!files.length) return;
  byId("upload_failed").hidden = byId("restarted").hidden = true;
  inTurn(async () => {
    byId("uploading").hidden = false;
    try {
      for (const file of files) {
        await ask(`upload/${given.batch}?name=${encodeURIComponent(file.name)}`, { method: "PUT", body: file });
      }
      await post("upload", { ...given, files: files.map((file) => file.name) });
    } catch {
      byId("upload_failed").hidden = false;
    }
    byId("uploading").hidden = true;
  });
}

function show(state) {
  if (!state || state.version < shown.version) return;
  shown = state;
  for (const [id, html] of Object.entries(state.parts)) fill(byId(id), html);
  for (const pane of document.querySelectorAll("[data-pane]")) pane.hidden = pane.dataset.pane !== state.pane;
  document.body.classList.toggle("busy", state.busy);
}

// Replaces a part that changed, and leaves the focus, and any text that is being typed, where they were.
function fill(part, html) {
  if (part.html === html) return;
  const active = part.contains(document.activeElement) ? document.activeElement : null;
  const typing = active?.type === "text" && active.value !== active.defaultValue ? active : null;
  const caret = active?.type === "text" ? [active.selectionStart, active.selectionEnd] : null;
  isSwapping = true;
  part.innerHTML = part.html = html;
  isSwapping = false;
  // On the input itself, which may be replaced while its dialog is open.
  for (const input of part.querySelectorAll("input[type=file]")) input.onchange = () => upload(input);
  const again = active && (byId(active.id) ?? part.querySelector("select, input, button"));
  again?.focus({ preventScroll: true });
  if (again?.id === active?.id && typing) again.value = typing.value;
  if (again?.id === active?.id && caret) again.setSelectionRange(...caret);
  const message = part.querySelector(".message:not(.hint)");
  if (message?.closest("details")) message.closest("details").open = true;
  message?.scrollIntoView({ block: "nearest" });
}

function valueOf(control) {
  const { word, chosen, name } = control.dataset;
  if (word) return [...document.querySelectorAll(`[data-word][data-name=${name}]:checked`)].map((box) => box.dataset.word);
  if (chosen) return [...JSON.parse(chosen), control.value].filter(Boolean);
  return control.type === "checkbox" ? control.checked : control.value;
}

function entry(control) {
  const { name, key } = control.dataset;
  const value = valueOf(control);
  return control.dataset.do === "set" ? { values: { [name]: value } } : { name, key, value };
}

function commit(control) {
  if (control.type === "text") {
    if (control.value === (control.sent ?? control.defaultValue)) return;
    control.sent = control.value;
  }
  send(control.dataset.do, entry(control));
}

function listen(event, selector, handle) {
  document.addEventListener(event, (happened) => {
    const target = happened.target.closest?.(selector);
    if (target && !isSwapping) handle(target, happened);
  });
}

listen("change", "input[data-do], select[data-do]", (control) => control.isBrowsed || commit(control));
// The arrow keys look through a list that adds columns. Enter, or leaving it, takes the one that it shows.
listen("keydown", "select[data-chosen]", (list, event) => {
  list.isBrowsed = event.key !== "Enter";
  if (!list.isBrowsed && list.value) commit(list);
});
listen("pointerdown", "select[data-chosen]", (list) => (list.isBrowsed = false));
listen("focusout", "select[data-chosen]", (list) => list.isBrowsed && list.value && commit(list));
listen("focusout", "input[type=text][data-do]", commit);
listen("input", "input[data-live]", commit);
listen("click", "button[data-do]", ({ dataset }) => {
  if (dataset.do === "run" && byId("codes")?.checkValidity()) byId("codes").requestSubmit();
  send(dataset.do, { ...dataset, values: JSON.parse(dataset.values ?? "{}") });
});
listen("submit", "form", (form, event) => {
  event.preventDefault();
  const codes = { dead: JSON.parse(form.dataset.dead), live: JSON.parse(form.dataset.live) };
  for (const [code, state] of new FormData(form)) codes[state].push(code);
  send("set", { values: { dead: codes.dead.join(","), live: codes.live.join(",") } });
});
listen("click", "header a", (link, event) => {
  event.preventDefault();
  inTurn(() => location.assign(link.href));
});
// A file that is dropped beside a field would otherwise open in place of the page.
for (const event of ["dragover", "drop"]) listen(event, ":not(input[type=file])", (_, happened) => {
  if (happened.target.type !== "file") happened.preventDefault();
});
addEventListener("beforeunload", (event) => byId("uploading").hidden || event.preventDefault());
addEventListener("pagehide", () => {
  const control = document.activeElement;
  if (!control.matches("input[type=text][data-do]") || control.value === control.defaultValue) return;
  const body = JSON.stringify({ task: shown.task, ...entry(control) });
  fetch(address(control.dataset.do), { method: "POST", body, keepalive: true });
});

(async function poll() {
  for (let waited = Infinity; ; waited += POLL_BUSY) {
    if (!queued && (shown.busy || shown.version < 0 || waited >= POLL_IDLE)) {
      await inTurn(async () => show(await ask(`state?seen=${shown.version}`)));
      waited = 0;
    }
    await pause(POLL_BUSY);
  }
})();
