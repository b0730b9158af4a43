/* Reading orders out of replies, and giving them to the caller. No I/O; nothing here trusts its input. */
#pragma once

#include "client/method.h"

typedef struct rl_order {
    rl_slice id, buyer;
    rl_slice data;  /* NULL if it has none */
    rl_slice units; /* as a list of ids, of which the first `count` are its own. Empty if it has none */
    const char *state;
    int64_t count;
    int64_t ends_ms; /* 0 unless it is reserved */
    int64_t place;   /* 0 unless it is known */
    bool changed;
} rl_order;

/* Reads an order's string and its details, if any, but not its id. A reservation that ends at or before `now_ms` reads
 * as expired. */
bool rl_order_parse(const redisReply *stored, const redisReply *details, int64_t now_ms, rl_order *order);
/* The same for a script's reply about an order. That about a new one leaves out the buyer and data of the call. */
bool rl_order_parse_report(const redisReply *report, rl_order *order, const rl_value *buyer, const rl_value *data);
/* The stock's mark in such a report. */
rl_slice rl_order_mark(const redisReply *report);
/* Reads the fields of an entry of the feed. */
bool rl_order_parse_event(const redisReply *fields, rl_order *order, int64_t *at_ms);
/* Puts its fields into the open table. */
void rl_order_put(const rl_order *order, rl_results *results);
/* Adds a unit's name, which is escaped as in a list of ids. */
void rl_unit_put(rl_slice name, rl_results *results);

/* A refusal may end with " =<the unit at fault>", and then, if it changed the order, with " @<a mark for each line>".
 * Gives what follows that sign, or nothing. */
rl_slice rl_refusal_part(const redisReply *reply, char sign);
void rl_order_explain(const redisReply *reply, rl_results *results);
bool rl_order_needs_replicas(const redisReply *reply);
