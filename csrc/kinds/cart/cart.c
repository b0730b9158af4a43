/* The cart: one order in each of several stocks, all or none, by one script. */
#include "base/sha1.h"
#include "client/script_call.h"
#include "kinds/stock/inputs.h"

RL_ARGUMENT(stocks, RL_NUMBER(inputs->handle->settings[RL_STOCKS]))
RL_ARGUMENT(data, inputs->values[RL_DATA].text)
RL_ARGUMENT(has_data, RL_FLAG(inputs->values[RL_DATA].given))

#include "kinds/cart/cart.lua.h"

static bool check_lines(rl_handle *const *stocks, size_t count, rl_error *error) {
    for (size_t at = 1; at < count; at++) {
        if (rl_handle_client(stocks[at]) != rl_handle_client(stocks[0]))
            return rl_fail(error, RL_CONFIG, "line %zu is of another client than line 1", at + 1);
        for (size_t earlier = 0; earlier < at; earlier++)
            if (stocks[earlier]->name == stocks[at]->name)
                return rl_fail(error, RL_CONFIG, "line %zu names the same stock as line %zu", at + 1, earlier + 1);
    }
    return true;
}

static rl_handle *handle_named_like(const rl_handle *stock, const rl_kind *kind, size_t count) {
    rl_client *client = rl_handle_client(stock);
    rl_slice name = rl_slice_from(stock->name->entry.key, client->settings.prefix_size);
    return rl_handle_new(client, kind, name, &stock->options, count);
}

/* A cart marks its lines with the sum of these, which does not depend on their order. */
static int64_t digest_of(const rl_handle *stock) {
    unsigned char digest[RL_SHA1_SIZE];
    int64_t number = 0;
    rl_sha1(stock->name->entry.key, digest);
    for (size_t at = 0; at < 5; at++)
        number = 256 * number + digest[at];
    return number;
}

/* It has the name of its first stock, which routes its requests and holds their records. */
static rl_handle *combine(const rl_kind *kind, rl_handle *const *stocks, size_t count, rl_error *error) {
    if (!check_lines(stocks, count, error))
        return NULL;
    rl_handle *cart = handle_named_like(stocks[0], kind, count);
    for (size_t at = 0; cart && at < count; at++) {
        rl_handle *line = cart->members[at] = cart->members[count + at] =
            handle_named_like(stocks[at], stocks[at]->kind, 0);
        if (line) {
            memcpy(line->settings, stocks[at]->settings, sizeof line->settings);
            cart->settings[RL_STOCKS] += digest_of(line);
        } else {
            rl_handle_unref(cart);
            cart = NULL;
        }
    }
    if (!cart)
        rl_fail_memory(error);
    return cart;
}

static rl_op *start(rl_handle *cart, const rl_method *method, const rl_value *values) {
    rl_client *client = rl_handle_client(cart);
    for (size_t at = 1; rl_router_sharded(&client->router) && at < cart->count; at++) {
        if (cart->members[at]->name->slot == cart->name->slot)
            continue;
        rl_error error;
        rl_fail(&error, RL_CONFIG,
                "line %zu is in another cluster slot than line 1: give the stocks' names one {hash tag}", at + 1);
        error.detail = RL_DETAIL_POSITION;
        error.number = (int64_t)at + 1;
        return rl_op_settled(client, &error);
    }
    return rl_method_start(cart, method, values);
}

static bool put_lines(const redisReply *reply, const rl_value *values, bool may_change, rl_results *results) {
    rl_order order = {.id = values[RL_ORDER].text};
    size_t lines = rl_reply_count(reply);
    results->open(results);
    results->open(results);
    for (size_t at = 0; at < lines; at++) {
        if (!rl_order_parse_report(reply->element[at], &order, &values[RL_BUYER], &values[RL_DATA]))
            return false;
        results->open(results);
        rl_order_put(&order, results);
        if (may_change)
            results->boolean(results, "changed", order.changed);
        results->close(results, NULL);
    }
    if (!lines)
        return false;
    results->close(results, "lines");
    results->text(results, "id", order.id);
    results->text(results, "state", rl_text(order.state));
    if (may_change)
        results->boolean(results, "changed", order.changed);
    results->close(results, NULL);
    return true;
}

static bool report_order(const redisReply *reply, const rl_value *values, rl_results *results) {
    return put_lines(reply, values, false, results);
}

static bool report_change(const redisReply *reply, const rl_value *values, rl_results *results) {
    return put_lines(reply, values, true, results);
}

static const rl_parameter purchase[] = {RL_PURCHASE_PARAMETERS, {0}};

/* clang-format off */
#define CHANGES(takes) .script = &cart_script, RL_ORDER_METHOD, .report = report_change, .parameters = (takes), .start = start
#define PLACES CHANGES(purchase), RL_PLACES
#define SETTLES(takes) CHANGES(takes), .settle = rl_order_settle
/* clang-format on */

static const rl_method methods[] = {
    {"buy", PLACES},
    {"reserve", PLACES},
    {"confirm", SETTLES(rl_takes_confirmation)},
    {"extend", SETTLES(rl_takes_extension)},
    {"unreserve", SETTLES(rl_takes_order)},
    {"cancel", SETTLES(rl_takes_order)},
    {"order", RL_CALL(cart, RL_READS, report_order), .parameters = rl_takes_order, .start = start},
    {0},
};

const rl_kind rl_cart = {
    .name = "cart",
    .maker = "cart",
    .interface = &(const rl_interface){"cart", "", methods},
    .members = &rl_stock_interface,
    .member_setting = &(const rl_parameter){"count", RL_WHOLE_NUMBER, RL_LINE_COUNT, 1, RL_MAX_COUNT, .fallback = 1,
                                            .most_ids = RL_MAX_ORDER_UNITS},
    .keeping = RL_KEPT_FOR_GOOD,
    .grouping = RL_ALL_MEMBERS,
    .combine = combine,
};
