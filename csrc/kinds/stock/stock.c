/* The stock: orders, rules and the feed of changes, each one script call. */
#include "client/script_call.h"
#include "kinds/rules/rules.h"
#include "kinds/stock/inputs.h"
#include "kinds/stock/long_poll.h"

#define MOST_NEW_UNITS 1000
#define BATCH 100

/* A call has the slots of an order, or these, or those of the rules. */
enum { CURSOR = RL_COUNT_SLOT + 1, BUYER, STATE, WAIT };
enum { PER_BUYER = RL_COUNT_SLOT + 1, RESERVATION, OPENS, CLOSES, FEED, WAIT_LIST };

RL_ARGUMENT(units, inputs->values[RL_COUNT_SLOT].text)
RL_ARGUMENT(seen, rl_marks_spell(inputs->handle, space->bytes))
RL_ARGUMENT(state, inputs->values[STATE].text)
RL_ARGUMENT(cursor, inputs->values[CURSOR].text)
RL_ARGUMENT(waits, RL_FLAG(inputs->values[WAIT].number))
RL_ARGUMENT(rule_per_buyer, rl_rule_spell(&inputs->values[PER_BUYER], 1, space))
RL_ARGUMENT(rule_reservation, rl_rule_spell(&inputs->values[RESERVATION], RL_MS, space))
RL_ARGUMENT(rule_opens, rl_rule_spell(&inputs->values[OPENS], RL_MS, space))
RL_ARGUMENT(rule_closes, rl_rule_spell(&inputs->values[CLOSES], RL_MS, space))
RL_ARGUMENT(rule_feed, rl_rule_spell(&inputs->values[FEED], 1, space))
RL_ARGUMENT(rule_wait_list, rl_rule_spell(&inputs->values[WAIT_LIST], 1, space))

#include "kinds/stock/change.lua.h"
#include "kinds/stock/feed.lua.h"
#include "kinds/stock/give_back.lua.h"
#include "kinds/stock/order.lua.h"
#include "kinds/stock/read.lua.h"

static bool put_order(const redisReply *reply, const rl_value *values, bool with_changed, rl_results *results) {
    rl_order order = {.id = values[RL_ORDER].text};
    if (!rl_order_parse_report(reply, &order, &values[RL_BUYER], &values[RL_DATA]))
        return false;
    results->open(results);
    rl_order_put(&order, results);
    if (with_changed)
        results->boolean(results, "changed", order.changed);
    results->close(results, NULL);
    return true;
}

static bool report_order(const redisReply *reply, const rl_value *values, rl_results *results) {
    return put_order(reply, values, false, results);
}

static bool report_change(const redisReply *reply, const rl_value *values, rl_results *results) {
    return put_order(reply, values, true, results);
}

static bool report_counts(const redisReply *reply, const rl_value *values, rl_results *results) {
    static const char *const names[] = {"available", "reserved", "sold", "waiting"};
    (void)values;
    results->open(results);
    for (size_t at = 0; at < RL_COUNT(names); at++) {
        int64_t count;
        if (rl_reply_number(rl_reply_at(reply, at), &count))
            results->integer(results, names[at], count);
        else if (at < 3)
            return false;
    }
    if (rl_reply_at(reply, RL_COUNT(names)))
        results->boolean(results, "rolled_back", true);
    results->close(results, NULL);
    return true;
}

/* The reply to a change of the whole stock is a number, and then its mark. */
static bool report_done(const redisReply *reply, const rl_value *values, rl_results *results) {
    return rl_report_done(rl_reply_at(reply, 0), values, results);
}

static bool report_flag(const redisReply *reply, const rl_value *values, rl_results *results) {
    return rl_report_flag(rl_reply_at(reply, 0), values, results);
}

static bool report_number(const redisReply *reply, const rl_value *values, rl_results *results) {
    return rl_report_number(rl_reply_at(reply, 0), values, results);
}

static bool report_units(const redisReply *reply, const rl_value *values, rl_results *results) {
    const redisReply *units = rl_reply_at(reply, 1);
    (void)values;
    results->open(results);
    for (size_t at = 0; at < rl_reply_count(units); at++)
        rl_unit_put(rl_reply_text(rl_reply_at(units->element[at], 0)), results);
    results->close(results, NULL);
    results->text(results, NULL, rl_reply_text(rl_reply_at(reply, 0)));
    results->open(results);
    for (size_t at = 0; at < rl_reply_count(units); at++)
        results->text(results, NULL, rl_reply_text(rl_reply_at(units->element[at], 1)));
    results->close(results, NULL);
    return rl_reply_is(units, REDIS_REPLY_ARRAY);
}

static bool is_wanted(const rl_order *order, const rl_value *values) {
    return (!values[STATE].given || rl_slice_is(values[STATE].text, order->state)) &&
           (!values[BUYER].given || rl_slice_equal(values[BUYER].text, order->buyer));
}

static bool report_page(const redisReply *reply, const rl_value *values, rl_results *results) {
    const redisReply *pairs = rl_reply_at(reply, 1), *details = rl_reply_at(reply, 4);
    int64_t now_ms, closed;
    if (!rl_reply_number(rl_reply_at(reply, 2), &now_ms) || !rl_reply_number(rl_reply_at(reply, 3), &closed))
        return false;
    results->open(results);
    for (size_t at = 0; at < rl_reply_count(pairs); at += 2) {
        rl_order order = {.id = rl_reply_text(pairs->element[at])};
        if (!rl_order_parse(rl_reply_at(pairs, at + 1), rl_reply_at(details, at / 2), now_ms, &order))
            return false;
        if (closed && order.state[0] == 'w')
            order.state = "expired";
        if (!is_wanted(&order, values))
            continue;
        results->open(results);
        rl_order_put(&order, results);
        results->close(results, NULL);
    }
    results->close(results, NULL);
    results->text(results, NULL, rl_reply_text(reply->element[0]));
    return true;
}

static bool report_events(const redisReply *reply, const rl_value *values, rl_results *results) {
    (void)values;
    results->open(results);
    for (size_t at = 0; at < rl_reply_count(reply); at++) {
        rl_order order = {0};
        int64_t at_ms;
        if (!rl_order_parse_event(rl_reply_at(reply->element[at], 1), &order, &at_ms))
            return false;
        results->open(results);
        results->text(results, "cursor", rl_reply_text(reply->element[at]->element[0]));
        results->seconds(results, "at", at_ms * RL_MS);
        results->open(results);
        rl_order_put(&order, results);
        results->close(results, "order");
        results->close(results, NULL);
    }
    results->close(results, NULL);
    return rl_reply_is(reply, REDIS_REPLY_ARRAY);
}

/* clang-format off */
#define RULES \
    {"per_buyer", RL_WHOLE_NUMBER, PER_BUYER, 1, RL_MAX_COUNT, .named = true, .or_false = true}, \
    {"reservation", RL_SECONDS, RESERVATION, RL_MS, RL_YEAR, .named = true, .or_false = true}, \
    {"opens", RL_SECONDS, OPENS, 0, RL_YEAR_3000, .named = true, .or_false = true}, \
    {"closes", RL_SECONDS, CLOSES, 0, RL_YEAR_3000, .named = true, .or_false = true}, \
    {"feed", RL_BOOLEAN, FEED, .named = true, .or_false = true}, \
    {"wait_list", RL_WHOLE_NUMBER, WAIT_LIST, 1, RL_MAX_COUNT, .named = true, .or_false = true}
#define COUNT_OR_UNITS(least) \
    {"n, the count or the list of units,", RL_WHOLE_NUMBER, RL_COUNT_SLOT, least, RL_MAX_COUNT, .required = true, \
     .most_ids = MOST_NEW_UNITS}
/* clang-format on */

static const rl_parameter rules[] = {RULES, {0}};
static const rl_parameter count_and_rules[] = {COUNT_OR_UNITS(0), RULES, {0}};
static const rl_parameter addition[] = {COUNT_OR_UNITS(-RL_MAX_COUNT), {0}};
static const rl_parameter removal[] = {
    {"units", RL_ID_LIST, RL_COUNT_SLOT, .required = true, .most_ids = MOST_NEW_UNITS}, {0}};

static bool report_rules(const redisReply *reply, const rl_value *values, rl_results *results) {
    (void)values;
    return rl_rules_report(reply, rules, results);
}

static const char *check_window(const rl_handle *stock, const rl_value *values) {
    (void)stock;
    return rl_rules_check_hours(&values[OPENS], &values[CLOSES]);
}

static const char *check_cursor(const rl_handle *stock, const rl_value *values) {
    (void)stock;
    rl_slice rest = values[CURSOR].text;
    int64_t part;
    if (!values[CURSOR].given || rl_slice_is(rest, "0") ||
        (rl_slice_number(rl_slice_cut(&rest, '-'), &part) && rl_slice_number(rest, &part)))
        return NULL;
    return "the cursor must be an event's, such as \"1798349021703-0\", or \"0\" for the start of the feed";
}

static rl_op *read_events(rl_handle *stock, const rl_method *method, const rl_value *values) {
    return rl_long_poll_start(stock, method, values, values[WAIT].number);
}

static void remember(rl_handle *stock, const rl_op *op, const rl_value *values) {
    rl_marks_note(stock, rl_reply_text(rl_reply_at(op->reply, 1)), values);
}

static void forget(rl_handle *stock, const rl_op *op, const rl_value *values) {
    (void)values;
    if (!op->error.code)
        rl_marks_forget(stock);
}

rl_op *rl_stock_show_marks(rl_handle *stock) {
    static const rl_value none[RL_MAX_VALUES];
    return rl_script_call_start(&read_script, RL_READS,
                                &(rl_inputs){.handle = stock, .action = "rules", .values = none});
}

/* What it costs beside a plain order. */
static unsigned work_of(const rl_value *values) {
    return 1 + (unsigned)(values[RL_DATA].text.size / 1024 + (size_t)values[RL_UNITS].number / 2);
}

/* clang-format off */
#define PURCHASE \
    RL_PURCHASE_PARAMETERS, \
    {"count", RL_WHOLE_NUMBER, RL_COUNT_SLOT, 1, RL_MAX_COUNT, .fallback = 1, .named = true}, \
    {"units", RL_ID_LIST, RL_UNITS, .named = true, .most_ids = RL_MAX_ORDER_UNITS}
/* clang-format on */

static const rl_parameter purchase[] = {PURCHASE, {0}};
static const rl_parameter reservation[] = {PURCHASE, {"wait_list", RL_BOOLEAN, RL_WAITS, .named = true}, {0}};

static const rl_parameter refund[] = {
    RL_ORDER_PARAMETER,
    {"keep", RL_WHOLE_NUMBER, RL_COUNT_SLOT, 0, RL_MAX_COUNT, .named = true, .most_ids = RL_MAX_ORDER_UNITS},
    {"remove", RL_BOOLEAN, RL_REMOVES, .named = true},
    {0},
};

static const rl_parameter page[] = {
    {"cursor", RL_BYTES, CURSOR, 1, 64, .required = true},
    {"state", RL_WORD, STATE, .words = "reserved sold cancelled expired waiting", .named = true},
    {"buyer", RL_ID, BUYER, 1, RL_MAX_ID, .named = true},
    {0},
};

static const rl_parameter page_of_units[] = {
    {"cursor", RL_BYTES, CURSOR, 1, 64, .required = true},
    {"state", RL_WORD, STATE, .words = "free reserved sold", .named = true},
    {0},
};

static const rl_parameter range[] = {
    {"after", RL_ID, CURSOR, 1, 64, .named = true},
    {"wait", RL_SECONDS, WAIT, 0, RL_NEVER, .named = true},
    {"count", RL_WHOLE_NUMBER, RL_COUNT_SLOT, 1, RL_MAX_COUNT, .fallback = 100, .named = true},
    {0},
};

static const rl_parameter cursor[] = {{"cursor", RL_BYTES, CURSOR, 1, 64, .required = true}, {0}};

/* clang-format off */
#define CHANGES(takes, its_report) \
    RL_CALL(change, RL_CHANGES, its_report), .parameters = (takes), .prepare = rl_marks_prepare, .settle = remember
#define ORDERS(name, takes) \
    .script = &name##_script, RL_ORDER_METHOD, .report = report_change, .parameters = (takes), .batch = BATCH
#define PLACES(takes) ORDERS(order, takes), RL_PLACES, .work = work_of
#define SETTLES(name, takes) ORDERS(name, takes), .settle = rl_order_settle
/* clang-format on */

static const rl_method methods[] = {
    {"init", CHANGES(count_and_rules, report_flag), .objection = check_window},
    {"configure", CHANGES(rules, report_done), .objection = check_window},
    {"add", CHANGES(addition, report_number)},
    {"remove", CHANGES(removal, report_number), .explain = rl_order_explain},
    {"reopen", CHANGES(NULL, report_done)},
    {"delete", RL_CALL(change, RL_CHANGES, report_flag), .settle = forget},
    {"buy", PLACES(purchase)},
    {"reserve", PLACES(reservation)},
    {"confirm", SETTLES(order, rl_takes_confirmation)},
    {"extend", SETTLES(order, rl_takes_extension)},
    {"unreserve", SETTLES(give_back, rl_takes_order)},
    {"cancel", SETTLES(give_back, rl_takes_order)},
    {"refund", SETTLES(give_back, refund)},
    {"order", RL_CALL(order, RL_READS, report_order), .parameters = rl_takes_order, .batch = BATCH},
    {"units", .verb = RL_VERB_ITERATE, RL_CALL(read, RL_READS, report_units), .parameters = page_of_units},
    {"orders", .verb = RL_VERB_ITERATE, RL_CALL(read, RL_READS, report_page), .parameters = page},
    {"counts", RL_CALL(read, RL_READS, report_counts)},
    {"rules", RL_CALL(read, RL_READS, report_rules)},
    {"events", RL_CALL(feed, RL_READS, report_events), .parameters = range, .objection = check_cursor,
     .start = read_events},
    {"trim", RL_CALL(feed, RL_CHANGES, rl_report_done), .parameters = cursor, .objection = check_cursor},
    {"feed_key", .verb = RL_VERB_KEY, .key = &key_feed},
    {0},
};

static const rl_parameter settings[] = {
    {"per_buyer", RL_WHOLE_NUMBER, RL_PER_BUYER, 1, RL_MAX_COUNT, .named = true},
    {"reservation", RL_SECONDS, RL_RESERVATION, RL_MS, RL_YEAR, .fallback = 600 * RL_SECOND, .named = true},
    {0},
};

const rl_interface rl_stock_interface = {"stock", "", methods};

const rl_kind rl_stock = {
    .name = "stock",
    .maker = "stock",
    .interface = &rl_stock_interface,
    .settings = settings,
    .keys = (const rl_key *const[]){&key_orders, &key_buyers, &key_reservations, &key_orders_2, &key_buyers_2,
                                    &key_reservations_2, &key_details, &key_feed, &key_units, &key_waiting, NULL},
    .keeping = RL_KEPT_FOR_GOOD,
    .channel = &key_feed,
    .recheck = 500 * RL_MS, /* each request of a waiting reader also sweeps */
};
