// Keeps the inbox current. The server renders everything; this only decides when to show it.

const PERIOD_MS = 1000;

/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
const all = (selector, within = document) => Array.from(within.querySelectorAll(selector));

/** @param {Element} button */
function place(button) {
  const { x, y } = button.getBoundingClientRect();
  return `${x},${y}`;
}

/** @param {Element} item */
function isInUse(item) {
  return item.matches(":focus-within") || Boolean(item.querySelector("textarea")?.value);
}

/**
 * Says that an item is over, without changing its size.
 * @param {HTMLElement} item
 * @param {Document} fresh
 */
function retire(item, fresh) {
  if (item.classList.contains("gone")) return;
  item.classList.add("gone");
  for (const button of item.querySelectorAll("button")) button.disabled = true;
  const [row] = all(`[data-about="${item.dataset.request}"]`, fresh);
  for (const line of all(".standing", item)) line.textContent = row?.dataset.standing ?? "closed";
}

/**
 * @param {HTMLElement} list
 * @param {Document} fresh
 */
function reconcile(list, fresh) {
  const wanted = all(`#${list.id} > *`, fresh);
  const pointedAt = document.querySelector("main form:hover");
  for (const item of all(":scope > *", list)) {
    if (wanted.some(({ id }) => id === item.id)) continue;
    if (pointedAt || isInUse(item)) retire(item, fresh);
    else item.remove();
  }
  const before = pointedAt && place(pointedAt);
  wanted.forEach((item, index) => {
    if (document.getElementById(item.id)) return;
    const copy = document.importNode(item, true);
    const next = list.dataset.list === "queue" ? null : list.children[index];
    list.insertBefore(copy, next ?? null);
    // It can wait until the pointer has left.
    if (pointedAt && place(pointedAt) !== before) copy.remove();
  });
}

/** @param {Document} fresh */
function update(fresh) {
  const places = new Map(all("main button").map((button) => [button, place(button)]));
  document.title = fresh.title;
  for (const text of all("[data-text]")) {
    const current = fresh.getElementById(text.id)?.textContent ?? text.textContent;
    if (text.textContent !== current) text.textContent = current;
  }
  for (const list of all("[data-list]")) reconcile(list, fresh);
  for (const [button, before] of places) {
    if (place(button) === before) continue;
    for (const arming of button.getAnimations()) arming.currentTime = 0;
  }
}

/** @returns {Promise<string>} What is wrong, if anything. */
async function refresh() {
  const shown = all("#cards > *").map(({ id }) => id);
  const headers = { "bailiwick-shown": shown.slice(0, 200).join() };
  const response = await fetch(location.pathname, { headers });
  if (response.status === 401) return "Signed out. Run `bailiwick console` for a new link.";
  if (!response.ok) return `Not up to date: the console answered ${response.status}.`;
  update(new DOMParser().parseFromString(await response.text(), "text/html"));
  return "";
}

for (;;) {
  await new Promise((resolve) => setTimeout(resolve, PERIOD_MS));
  const trouble = await refresh().catch(() => "Not up to date: the console does not answer.");
  for (const line of all("#connection")) {
    if (line.textContent !== trouble) line.textContent = trouble;
  }
}
