// Buyers' text only ever reaches the page through textContent.
const $ = (id) => document.getElementById(id);

const REFUSALS = {
  sold_out: "Sorry, there are not enough lamps left.",
  over_limit: "That would take you over the limit per buyer.",
  expired: "Your reservation ran out, and the lamps went back on sale.",
  cancelled: "That order was cancelled.",
};

const OUTCOMES = {
  reserved: (order) => `${order.count} reserved for ${order.buyer}. Pay before the time runs out.`,
  sold: (order) => `Paid. Thank you, ${order.buyer}.`,
  cancelled: () => "Cancelled. The lamps are back on sale.",
};

// The id stays the same until the order is settled, so sending a request again cannot order twice.
const newOrderId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
let orderId = newOrderId();

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function showStatus({ counts, per_buyer, reservation, latest = [] }) {
  const { available, reserved, sold } = counts;
  const total = available + reserved + sold;
  for (const name of ["available", "reserved", "sold"]) $(name).textContent = counts[name];
  $("caption").textContent = sold === total ? "left: sold out" : `of ${total} left`;
  $("terms").textContent = `At most ${per_buyer} per buyer. A reservation lasts ${reservation} seconds.`;

  const state = (i) => (i < sold ? "sold" : i < sold + reserved ? "reserved" : "available");
  $("shelf").replaceChildren(...Array.from({ length: total }, (_, i) => element("i", state(i))));
  $("latest").replaceChildren(
    ...latest.map((order) => {
      const row = element("li", "");
      row.append(
        element("bdi", "buyer", order.buyer),
        element("span", "count", `× ${order.count}`),
        element("span", `state ${order.state}`, order.state),
      );
      return row;
    }),
  );
}

async function poll() {
  try {
    const response = await fetch("status");
    if (response.ok) showStatus(await response.json());
    $("offline").hidden = response.ok;
  } catch {
    $("offline").hidden = false;
  }
  setTimeout(poll, 250);
}

async function send(route, fields = {}) {
  const body = new URLSearchParams({ order: orderId, ...fields });
  const response = await fetch(route, { method: "POST", body }).catch(() => null);
  if (!response || response.status >= 500) {
    $("message").textContent = "No answer from the shop. It is safe to try again.";
    return;
  }
  const answer = await response.json();
  const open = answer.state === "reserved";
  $("message").textContent = response.ok
    ? OUTCOMES[answer.state](answer)
    : (REFUSALS[answer.error] ?? answer.message ?? answer.error);
  $("reserve").hidden = $("buyer").disabled = $("count").disabled = open;
  $("pay").hidden = $("cancel").hidden = !open;
  if (!open) orderId = newOrderId();
}

$("order").addEventListener("submit", (event) => {
  event.preventDefault();
  send("reserve", { buyer: $("buyer").value, count: $("count").value });
});
$("pay").addEventListener("click", () => send("pay"));
$("cancel").addEventListener("click", () => send("cancel"));
poll();
