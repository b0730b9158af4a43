/* What the stock and the cart share: their parameters, and the names that their scripts use. */
#pragma once

#include "client/inputs.h"
#include "kinds/stock/marks.h"
#include "kinds/stock/order.h"

#define RL_MAX_ORDER_DATA 4096
#define RL_MAX_ORDER_UNITS 100

/* The slots of a stock's settings. Only a cart's own handles have a line count, and only a cart has its stocks' digest.
 */
enum { RL_PER_BUYER = RL_OWN_SETTING, RL_RESERVATION, RL_LINE_COUNT, RL_STOCKS };
/* The slots of a call's values. Every call has the last one: see marks.h. */
enum { RL_ORDER = RL_COUNT_SLOT + 1, RL_BUYER, RL_DATA, RL_LATE, RL_SPAN, RL_UNITS, RL_WAITS, RL_REMOVES, RL_SHOWN };

/* clang-format off */
#define RL_PURCHASE_PARAMETERS \
    {"order", RL_ID, RL_ORDER, 1, RL_MAX_ID, .named = true}, \
    {"buyer", RL_ID, RL_BUYER, 1, RL_MAX_ID, .named = true}, \
    {"data", RL_BYTES, RL_DATA, 0, RL_MAX_ORDER_DATA, .named = true}
#define RL_ORDER_PARAMETER {"order", RL_ID, RL_ORDER, 1, RL_MAX_ID, .required = true}

/* What the methods that change an order have in common, on a stock or on a cart. */
#define RL_ORDER_METHOD \
    .effect = RL_ORDERS, .needs_replicas = rl_order_needs_replicas, .prepare = rl_marks_prepare, \
    .explain = rl_order_explain
#define RL_PLACES .takes = true, .objection = rl_purchase_objection, .settle = rl_purchase_settle
/* clang-format on */

extern const rl_parameter rl_takes_order[], rl_takes_confirmation[], rl_takes_extension[];
extern const rl_interface rl_stock_interface;

const char *rl_purchase_objection(const rl_handle *handle, const rl_value *values);
/* Both remember the marks in the reply. The second also counts a grant. */
void rl_order_settle(rl_handle *handle, const rl_op *op, const rl_value *values);
void rl_purchase_settle(rl_handle *handle, const rl_op *op, const rl_value *values);
/* All that lib/line.lua needs of a call, as one argument. Calls mostly have the same, which a script reads once. */
rl_slice rl_order_terms(const rl_inputs *inputs);

static const rl_key key_orders = {RL_OWN("orders")};
static const rl_key key_buyers = {RL_OWN("buyers")};
static const rl_key key_reservations = {RL_OWN("reservations")};
static const rl_key key_orders_2 = {RL_OWN("orders2")};
static const rl_key key_buyers_2 = {RL_OWN("buyers2")};
static const rl_key key_reservations_2 = {RL_OWN("reservations2")};
static const rl_key key_details = {RL_OWN("details")};
static const rl_key key_feed = {RL_OWN("feed")};
static const rl_key key_units = {RL_OWN("units")};
static const rl_key key_waiting = {RL_OWN("waiting")};
static const rl_key key_order_records = {RL_OWN("request"), .after = RL_LITERAL(":orders")};

RL_ARGUMENT(client, ((rl_slice){inputs->id.data, RL_UUID_SIZE}))
RL_ARGUMENT(order, inputs->values[RL_ORDER].text)
RL_ARGUMENT(buyer, inputs->values[RL_BUYER].text)
RL_ARGUMENT(terms, rl_order_terms(inputs))
