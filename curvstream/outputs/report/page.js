// Wires the page up, and keeps a live one current without losing the reader's place.

const FIRST_SHOWN = 8;
const POLL_MS = 3000;
let data, timeline, showAll;

// Quoted, and with an apostrophe wherever a spreadsheet could find a formula, whatever its separator is.
function csv(table) {
  const cell = (text) => `"${text.replace(/(^|[,;])(?=[\s"]*[=+\-@＝＋－＠])/g, "$1'").replaceAll('"', '""')}"`;
  return [...table.rows].map((row) => `${[...row.cells].map(({ textContent }) => cell(textContent))}\r\n`).join("");
}

async function copy(button) {
  try {
    await navigator.clipboard.writeText(csv($("table", button.closest(".listing"))));
    button.textContent = "Copied";
  } catch {
    button.textContent = "Not allowed"; // as on a page served over plain HTTP
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

function save(button) {
  const listing = button.closest(".listing");
  const href = URL.createObjectURL(new Blob(["\ufeff", csv($("table", listing))], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: listing.dataset.file }).click();
}

function listIncidents() {
  if (!$("#order")) return;
  const key = $("#order").value;
  const cards = $$("details.incident").sort((a, b) => a.dataset[key] - b.dataset[key]);
  cards.forEach((card, at) => (card.hidden = !showAll && !card.open && at >= FIRST_SHOWN));
  $(".cards").append(...cards);
  $("#more").hidden = !cards.some((card) => card.hidden);
}

function fillIncident(card) {
  const picture = data.pictures[card.dataset.id];
  if (!card.open || !picture || !$(".picture", card).hidden) return;
  drawPicture($(".picture", card), picture, $$("td:nth-child(2)", $(".listing", card) ?? card).map((cell) => cell.textContent));
}

function reveal(hash) {
  const card = $$("details.incident").find(({ id }) => `#${id}` === hash);
  if (!card) return;
  Object.assign(card, { hidden: false, open: true });
  $("summary", card).focus({ preventScroll: true });
  card.scrollIntoView();
}

function drawOverview({ stretches, incidents }, [first, last]) {
  const percent = (seconds) => `${(100 * seconds) / (last - first)}%`;
  const bar = (parent, kind, from, to) => shape(parent, "rect", { x: percent(from - first), width: percent(to - from), height: "100%", class: kind });
  for (const { status, from, to } of stretches) bar($("#overview"), status, from, to);
  for (const { id, onset, until } of incidents) bar(shape($("#overview"), "a", { href: `#incident-${id}`, tabindex: -1 }), "incident", onset, until);
}

function drawTimeline() {
  const { range, at, times } = timeline ?? {};
  timeline?.destroy();
  timeline = data.timeline && new Timeline(data, range);
  if (times && at < times.length - 1) timeline.read(Math.max(timeline.times.indexOf(times[at]), 0));
}

function start() {
  data = JSON.parse($("#data").textContent);
  listIncidents();
  $$("details.incident").forEach(fillIncident);
  drawTimeline();
  if (timeline) drawOverview(data.timeline, timeline.whole);
}

const CLICKS = {
  "#theme": () => {
    const { style } = document.documentElement;
    const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = dark ? "light" : "dark";
    drawTimeline();
  },
  "#pause": (button) => (button.ariaPressed = button.ariaPressed !== "true"),
  "#more": () => {
    const next = $("details.incident[hidden] summary");
    showAll = true;
    listIncidents();
    next.focus();
  },
  "#earlier": () => timeline.move(1, -0.5),
  "#later": () => timeline.move(1, 0.5),
  "#zoom-in": () => timeline.move(0.5),
  "#zoom-out": () => timeline.move(2),
  "#zoom-all": () => timeline.move(1e9),
  ".copy": copy,
  ".save": save,
  ".locate": (button) => {
    timeline?.show(data.timeline.incidents.find(({ id }) => id === button.closest("details").dataset.id));
    $("#charts")?.focus({ preventScroll: true });
    $("#timeline")?.scrollIntoView();
  },
  "a[href^='#incident-']": (link) => reveal(link.getAttribute("href")),
};
const KEYS = {
  ArrowLeft: () => timeline.step(-1),
  ArrowRight: () => timeline.step(1),
  "+": CLICKS["#zoom-in"],
  "=": CLICKS["#zoom-in"],
  "-": CLICKS["#zoom-out"],
  0: CLICKS["#zoom-all"],
};

// Swaps in a newer page's content.
function replace(page) {
  const [focused, scrolled] = [document.activeElement.id, scrollY];
  for (const { id, value } of $$("select")) Object.assign(page.getElementById(id) ?? {}, { value });
  for (const { id } of $$("details[open]")) page.getElementById(id)?.setAttribute("open", "");
  document.title = page.title;
  $("main").replaceWith($("main", page));
  start();
  document.getElementById(focused)?.focus({ preventScroll: true });
  scrollTo(0, scrolled);
}

// Asks for the latest window and feed event, which is cheap, and for the page only when they have changed.
async function follow(known) {
  const get = async (path) => {
    // A page opened as user:token@host must not repeat that in a request.
    const reply = await fetch(new URL(path, location.origin + location.pathname), { signal: AbortSignal.timeout(30000) });
    if (!reply.ok) throw new Error(reply.statusText);
    return reply.text();
  };
  const busy = () => document.hidden || $("#pause").ariaPressed === "true" || !getSelection().isCollapsed || $("select:focus, main:active");
  let lost = false;
  try {
    const latest = (await get("api/windows?limit=1")) + (await get("api/feed?limit=1"));
    if (latest !== known && !busy()) {
      replace(new DOMParser().parseFromString(await get(""), "text/html"));
      known = latest;
    }
  } catch {
    lost = true;
  }
  Object.assign($("#connection"), { textContent: lost ? "The daemon does not answer" : "Live", className: lost ? "lost" : "" });
  setTimeout(follow, POLL_MS, known);
}

addEventListener("click", ({ target }) => {
  for (const [selector, action] of Object.entries(CLICKS)) if (target.closest(selector)) action(target.closest(selector));
});
addEventListener("keydown", (event) => {
  if (event.target.id !== "charts" || event.ctrlKey || event.metaKey || event.altKey || !KEYS[event.key]) return;
  event.preventDefault();
  KEYS[event.key]();
});
addEventListener("change", ({ target }) => (target.id === "order" ? listIncidents() : drawTimeline()));
addEventListener("toggle", ({ target }) => fillIncident(target), true);
addEventListener("resize", () => timeline && timeline.plots[0].width !== $("#traffic").clientWidth && drawTimeline());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawTimeline);
start();
reveal(location.hash);
if (data.live) setTimeout(follow, POLL_MS);
