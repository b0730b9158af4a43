#include "kinds/stock/order.h"

/* A stored order has only the first letter. */
static const char *state_of(rl_slice word) {
    static const char *const states[] = {"reserved", "sold", "cancelled", "expired", "waiting"};
    for (size_t at = 0; word.size && at < RL_COUNT(states); at++)
        if (word.size == 1 ? word.data[0] == states[at][0] : rl_slice_is(word, states[at]))
            return states[at];
    return NULL;
}

static bool parse_time(rl_slice text, int64_t *ms) {
    return rl_slice_number(text, ms) && *ms <= INT64_MAX / RL_MS;
}

/* After the end of its reservation come "=" or ";" and its units, or "@" and its terms in the wait list. */
static bool parse_end(rl_slice word, rl_order *order) {
    size_t digits = 0;
    while (digits < word.size && !rl_is_one_of(word.data[digits], "=;@"))
        digits++;
    order->units = rl_slice_from(word, digits < word.size && word.data[digits] != '@' ? digits + 1 : word.size);
    return parse_time((rl_slice){word.data, digits}, &order->ends_ms);
}

static bool parse(rl_slice rest, const redisReply *details, int64_t now_ms, rl_order *order) {
    rl_slice more = rl_reply_text(details);
    if (!(order->state = state_of(rl_slice_cut(&rest, ' '))) ||
        !rl_slice_number(rl_slice_cut(&rest, ' '), &order->count) || !parse_end(rl_slice_cut(&rest, ' '), order))
        return false;
    order->buyer = rest;
    const char *space = more.size ? memchr(more.data, ' ', more.size) : NULL;
    order->data = space ? rl_slice_from(more, (size_t)(space + 1 - more.data)) : (rl_slice){0};
    if (order->state[0] == 'r' && order->ends_ms <= now_ms) {
        order->state = "expired";
        order->ends_ms = 0;
    }
    return true;
}

bool rl_order_parse(const redisReply *stored, const redisReply *details, int64_t now_ms, rl_order *order) {
    return parse(rl_reply_text(stored), details, now_ms, order);
}

static rl_slice report_text(const redisReply *report) {
    return rl_reply_text(rl_reply_is(report, REDIS_REPLY_STRING) ? report : rl_reply_at(report, 0));
}

/* The script has settled any lapse already. */
bool rl_order_parse_report(const redisReply *report, rl_order *order, const rl_value *buyer, const rl_value *data) {
    rl_slice rest = report_text(report);
    rl_slice change = rl_slice_cut(&rest, ' ');
    order->changed = !rl_slice_is(change, "0");
    rl_slice_cut(&rest, ' ');
    if (!rl_reply_number(rl_reply_at(report, 2), &order->place))
        order->place = 0;
    bool parsed = parse(rest, rl_reply_at(report, 1), 0, order);
    if (rl_slice_is(change, "n")) {
        order->buyer = buyer->text;
        order->data = data->given ? data->text : (rl_slice){0};
    }
    return parsed;
}

rl_slice rl_order_mark(const redisReply *report) {
    rl_slice rest = report_text(report);
    rl_slice_cut(&rest, ' ');
    return rl_slice_cut(&rest, ' ');
}

bool rl_order_parse_event(const redisReply *fields, rl_order *order, int64_t *at_ms) {
    const redisReply *data = rl_reply_field(fields, "data");
    order->id = rl_reply_text(rl_reply_field(fields, "order"));
    order->buyer = rl_reply_text(rl_reply_field(fields, "buyer"));
    order->units = rl_reply_text(rl_reply_field(fields, "units"));
    order->data = data ? rl_reply_text(data) : (rl_slice){0};
    order->state = state_of(rl_reply_text(rl_reply_field(fields, "state")));
    return order->state && rl_reply_number(rl_reply_field(fields, "count"), &order->count) &&
           parse_time(rl_reply_text(rl_reply_field(fields, "expires_ms")), &order->ends_ms) &&
           parse_time(rl_reply_text(rl_reply_field(fields, "at_ms")), at_ms);
}

void rl_unit_put(rl_slice name, rl_results *results) {
    char bytes[RL_MAX_ID];
    size_t size = 0;
    for (size_t at = 0; at < name.size && size < sizeof bytes; at++) {
        bool escaped = name.data[at] == '%' && at + 2 < name.size;
        int byte = escaped ? 16 * rl_hex_value(name.data[at + 1]) + rl_hex_value(name.data[at + 2]) : name.data[at];
        bytes[size++] = (char)byte;
        at += escaped ? 2 : 0;
    }
    results->text(results, NULL, (rl_slice){bytes, size});
}

void rl_order_put(const rl_order *order, rl_results *results) {
    results->text(results, "id", order->id);
    results->text(results, "state", rl_text(order->state));
    results->integer(results, "count", order->count);
    if (order->buyer.size)
        results->text(results, "buyer", order->buyer);
    if (order->ends_ms)
        results->seconds(results, "expires_at", order->ends_ms * RL_MS);
    if (order->data.data)
        results->text(results, "data", order->data);
    if (order->place)
        results->integer(results, "place", order->place);
    if (!order->units.size)
        return;
    rl_slice rest = order->units;
    results->open(results);
    for (int64_t at = 0; at < order->count && rest.size; at++)
        rl_unit_put(rl_slice_cut(&rest, ','), results);
    results->close(results, "units");
}

rl_slice rl_refusal_part(const redisReply *reply, char sign) {
    rl_slice rest = rl_reply_text(rl_reply_is(reply, REDIS_REPLY_STATUS) ? reply : NULL);
    while (rest.size) {
        rl_slice word = rl_slice_cut(&rest, ' ');
        if (word.size && word.data[0] == sign)
            return rl_slice_from(word, 1);
    }
    return rest;
}

void rl_order_explain(const redisReply *reply, rl_results *results) {
    rl_slice unit = rl_refusal_part(reply, '=');
    if (unit.size)
        rl_unit_put(unit, results);
}

bool rl_order_needs_replicas(const redisReply *reply) {
    return reply->type != REDIS_REPLY_STATUS || rl_refusal_part(reply, '@').size;
}
