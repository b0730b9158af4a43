// What the page says.
const plural = (count, name) => `${count} ${name}${count === 1 ? "" : "s"}`;
const sentence = new Intl.ListFormat("en-GB");

// Takes { lamp: 2, seat: ["A1"] }, or a count of seats.
export function listItems(items) {
  const describe = (name) => (Array.isArray(items[name]) ? `seat ${items[name].join(" + ")}` : plural(items[name], name));
  return sentence.format(["lamp", "bulb", "seat"].filter((name) => name in items).map(describe));
}

export function countdown(seconds) {
  const [days, hours, minutes] = [seconds / 86400, (seconds / 3600) % 24, (seconds / 60) % 60].map(Math.floor);
  if (days) return `${plural(days, "day")} and ${plural(hours, "hour")}`;
  if (hours) return `${plural(hours, "hour")} and ${plural(minutes, "minute")}`;
  return `${minutes}:${String(seconds % 60).padStart(2, "0")}`;
}

export function estimate(eta) {
  if (eta === undefined) return "It is too soon to say how long that will take.";
  return eta < 60 ? "Less than a minute to go." : `About ${plural(Math.round(eta / 60), "minute")} to go.`;
}

export const SUMMARIES = {
  waiting: (order, lamps) =>
    `You are number ${order.place} on the wait list. ` +
    (lamps.reserved ? "You get lamps that others do not pay for." : "The lamps have sold out, unless more come in."),
  reserved: (order) => `Reserved for ${order.buyer}: ${listItems(order.items)}.`,
  sold: (order) => `Paid for ${listItems(order.items)}. Thank you, ${order.buyer}.`,
  cancelled: () => "Cancelled. Nothing was charged.",
  expired: () => "Your reservation ran out. You can still pay while the items are on sale.",
  returned: () => "Your payment came too late for this order, and has been returned.",
};
