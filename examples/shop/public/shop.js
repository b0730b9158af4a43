// Buyers' text only ever reaches the page through textContent.
import { SUMMARIES, countdown, estimate, listItems } from "./text.js";

const $ = (selector) => document.querySelector(selector);
const form = $("#cart");

// Has `attempt`, an order's id from before it is sent until the shop has answered, so that a retry cannot order twice.
// And `order`, the last id that the shop accepted, so that a reload or a second tab finds it.
let saved = {};
try {
  saved = localStorage ?? saved;
} catch {
  // Storage is blocked, so the ids last as long as the page.
}

// As the shop last described them.
let status, visit, order, problem, outage;
let absentId; // an attempt that never arrived, which is not asked for again
let sending = false;
let sent = 0; // tells a poll that its answer is out of date
let clockOffset = 0;
let lineTimer;

const secondsUntil = (time) => Math.max(0, Math.ceil(time - Date.now() / 1000 - clockOffset));
const opensIn = () => secondsUntil(Math.max(...status.products.map(({ rules }) => rules.opens ?? 0)));
const hasEnded = () => status.products.every(({ rules }) => secondsUntil(rules.closes ?? Infinity) === 0);
const isSoldOut = () => status.products.every(({ counts }) => counts.available + counts.reserved === 0);
const isInside = () => visit?.state === "inside" && secondsUntil(visit.expires_at) > 0;
const isInLine = () => visit && visit.state !== "inside";
const isLive = () => order?.state === "reserved" || order?.state === "waiting";
const byProduct = (pick) => Object.fromEntries(status.products.map((product) => [product.id, pick(product)]));

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

// Writes only what has changed, or a screen reader would say it again.
function say(selector, text) {
  if ($(selector).textContent !== text) $(selector).textContent = text;
}

// Gives the shop's answer, which has an `error` and a `message` if it is a refusal. With `inDoubt` it may have acted.
async function ask(route, fields) {
  try {
    const request = fields && { method: "POST", body: new URLSearchParams(fields) };
    const response = await fetch(route, { ...request, signal: AbortSignal.timeout(5000) });
    const answer = await response.json();
    clockOffset = answer.now - Date.now() / 1000;
    return { ...answer, inDoubt: response.status >= 500 };
  } catch {
    return { error: "no_answer", message: "The shop is not answering. It is safe to try again.", inDoubt: true };
  }
}

function describeTurn() {
  if (hasEnded()) return ["The sale has ended."];
  if (isSoldOut()) return ["Everything has sold out."];
  if (opensIn()) return ["The sale has not opened yet.", `It opens in ${countdown(opensIn())}. The first places are drawn by lot.`];
  if (isInside()) return ["It is your turn.", isLive() ? "" : `${countdown(secondsUntil(visit.expires_at))} left to order.`];
  if (visit?.place) return [`You are number ${visit.place} in line.`, estimate(visit.eta)];
  return visit ? [visit.message ?? "Finding your place in line."] : ["Your turn is over.", "Reserve puts you in line again."];
}

function show() {
  say("#offline", outage ?? "");
  if (!status) return;
  const [turn, wait = ""] = describeTurn();
  const isOnSale = !opensIn() && !hasEnded() && !isSoldOut();
  say("#turn", turn);
  say("#wait", wait);
  say("#left", isOnSale ? `${listItems(byProduct(({ counts }) => counts.available))} left.` : "");

  for (const input of form.querySelectorAll("input")) {
    input.disabled = isLive() || (input.name === "seat" && !input.checked && status.seats[input.value] !== "free");
  }
  $("#reserve").disabled = sending || isLive() || !isOnSale || isInLine() || (saved.order && !order);
  $("#pay").disabled = sending || (order?.state !== "reserved" && order?.state !== "expired");
  $("#cancel").disabled = sending || !isLive();
  say("#summary", order ? SUMMARIES[order.state](order, byProduct(({ counts }) => counts).lamp) : "");
  const toPay = order?.state === "reserved" ? `${countdown(secondsUntil(order.expires_at))} left to pay.` : "";
  say("#countdown", sending ? "One moment…" : toPay);
  say("#problem", problem?.message ?? "");
}

function showStocks() {
  say("#terms", `At most ${listItems(byProduct(({ rules }) => rules.per_buyer))} for each buyer.`);
  for (const { id, counts } of status.products.filter(({ id }) => id !== "seat")) {
    const { available, reserved, sold, waiting } = counts;
    const total = available + reserved + sold;
    say(`#${id} strong`, `${available}`);
    say(`#${id} .headline span`, sold === total ? "left: sold out" : `of ${total} left`);
    say(`#${id} .legend .sold + b`, `${sold}`);
    say(`#${id} .legend .reserved + b`, `${reserved}`);
    if (id === "lamp") say("#wait-list", waiting ? `${waiting} on the wait list` : "");
    const state = (i) => (i < sold ? "sold" : i < sold + reserved ? "reserved" : "available");
    $(`#${id} .shelf`).replaceChildren(...Array.from({ length: total }, (_, i) => element("i", state(i))));
  }
  for (const name of Object.keys(status.seats).sort()) {
    if (!$(`#seats [value=${name}]`)) {
      const box = Object.assign(element("input", ""), { type: "checkbox", name: "seat", value: name });
      $("#seats").appendChild(element("label", "", name)).append(box);
    }
    $(`#seats [value=${name}]`).parentNode.className = status.seats[name];
  }
  $("#latest").replaceChildren(
    ...(status.latest ?? []).map(({ buyer, items, state }) => {
      const row = element("li", "");
      row.append(element("bdi", "buyer", buyer), element("span", "items", listItems(items)));
      row.append(element("span", `state ${state}`, state));
      return row;
    }),
  );
}

// A refusal is shown for only as long as it is true.
function reviewProblem() {
  const wanted = new FormData(form);
  const isOver = {
    sold_out: () => byProduct(({ counts }) => counts.available)[problem.product] >= wanted.get(problem.product),
    taken: () => wanted.getAll("seat").every((seat) => status.seats[seat] === "free"),
    not_open: () => !opensIn(),
    ended: () => !hasEnded(),
    not_inside: isInside,
    busy: () => !secondsUntil(problem.now + 10),
  };
  if (problem.inDoubt) problem.message = "That got no answer. It is safe to try again.";
  else if (status.at > problem.now && isOver[problem.error]?.()) problem = null;
}

function setOrder(latest) {
  const hasChanged = latest.id !== order?.id || latest.state !== order.state;
  if (hasChanged && problem?.inDoubt) problem = null;
  if (latest.id === saved.attempt) delete saved.attempt;
  saved.order = latest.id;
  if (hasChanged && latest.state === "sold" && order) {
    ask("leave", {}); // the next in line need not wait for this stay to end
    clearTimeout(lineTimer);
    visit = null;
  }
  order = latest;
  if (!hasChanged) return;
  const fields = isLive() ? { buyer: order.buyer, lamp: order.items.lamp ?? 0, bulb: order.items.bulb ?? 0 } : {};
  for (const name in fields) form.elements[name].value = fields[name];
  for (const box of form.querySelectorAll("[name=seat]")) box.checked = isLive() && order.items.seat?.includes(box.value);
}

async function refreshOrder() {
  const before = sent;
  const id = saved.attempt && saved.attempt !== absentId ? saved.attempt : saved.order;
  if (!id || sending || (order?.id === id && order.state === "sold")) return;
  const answer = await ask(`order?${new URLSearchParams({ order: id })}`);
  if (sent !== before) return;
  if (!answer.error) setOrder(answer);
  else if (answer.error === "no_order" && id === saved.attempt) absentId = id;
  else if (answer.error === "no_order") {
    delete saved.order;
    order = null;
  }
}

// Asks for the place in line when the room said to, until this visitor is let in.
async function enter() {
  clearTimeout(lineTimer);
  const answer = await ask("enter", {});
  if (!answer.inDoubt || !isInLine() || answer.error === "full") visit = answer;
  if (!isInside()) lineTimer = setTimeout(enter, 1000 * (answer.retry_after ?? 2 + 3 * Math.random()));
  show();
}

async function poll() {
  const answer = await ask("status");
  outage = answer.error && "The shop is not answering. These figures may be out of date.";
  if (answer.error?.match(/no_stock|no_room/)) outage = answer.message;
  if (!answer.error) {
    status = answer;
    showStocks();
    show();
    await refreshOrder();
    if (problem) reviewProblem();
  }
  show();
  setTimeout(poll, isInLine() ? 2000 : 500);
}

async function send(route, fields) {
  [sending, sent, problem, absentId] = [true, sent + 1, null, null];
  show();
  if (route === "reserve" && !isInside()) await enter();
  const answer = await ask(route, fields);
  sending = false;
  if (!answer.error) setOrder(answer);
  else problem = answer;
  if (route === "reserve" && !answer.inDoubt && answer.error !== "conflict") delete saved.attempt;
  if (answer.error === "not_inside" && !isInLine()) await enter();
  show();
}

// A quick refusal enables the button again before the second half of a double click.
$("#reserve").addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
form.addEventListener("submit", (event) => {
  event.preventDefault();
  saved.attempt ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
  send("reserve", [["order", saved.attempt], ...new FormData(form)]);
});
for (const route of ["pay", "cancel"]) {
  $(`#${route}`).addEventListener("click", (event) => event.detail > 1 || send(route, { order: order.id }));
}
// A phone slows the timers of a tab in the background.
document.addEventListener("visibilitychange", () => !document.hidden && isInLine() && enter());
setInterval(show, 200);
visit = {};
enter();
poll();
