#include "binding/locks.h"

#include "binding/holds.h"
#include "binding/owner.h"
#include "client/quorum.h"
#include "hold/permits.h"
#include "hold/release.h"
#include "wait/inspect.h"
#include "wait/wait_queue.h"

/* Takes all the options, so that one table can serve for acquire and release. */
static rl_owner read_owner(rl_call *call, const rl_handle *lock) {
    rl_options options = RL_NO_OPTIONS;
    rl_check_last(call->L, 2);
    if (rl_check_options(call->L, 2, "options", RL_OPTION_NAMES, ""))
        rl_read_options(call->L, 2, call, &options);
    rl_owner caller = rl_call_owner(call);
    return rl_handle_owner(lock, &options, &caller);
}

int rl_lock_release(lua_State *L) {
    rl_call call = rl_call_open(L);
    rl_handle *lock = rl_self(L, rl_declared_by(L)->type);
    rl_owner owner = read_owner(&call, lock);
    rl_call_begin(&call, rl_push_true);
    rl_hold *hold = rl_release_target(lock, &owner, call.scope);
    return hold ? rl_end_release(&call, hold) : rl_call_end(&call, rl_release_refusal(lock));
}

int rl_lock_hold_count(lua_State *L) {
    rl_call call = rl_call_open(L);
    const rl_handle *lock = rl_self(L, rl_declared_by(L)->type);
    rl_owner owner = read_owner(&call, lock);
    rl_mutex_lock();
    size_t count = rl_hold_count(lock, &owner);
    rl_mutex_unlock();
    rl_push_integer(L, (int64_t)count);
    return 1;
}

/* Of a multi lock: any member. Of a red lock: a majority. */
static bool enough(const rl_handle *lock, const rl_op *op, bool (*test)(const redisReply *)) {
    if (lock->count == 0)
        return test(op->reply);
    size_t count = 0;
    for (size_t at = 0; at < lock->count; at++)
        count += rl_quorum_part(op, at) && enough(lock->members[at], rl_quorum_part(op, at), test);
    return count >= (lock->kind->grouping == RL_MOST_MEMBERS ? rl_handle_quorum(lock) : 1);
}

static bool shows_holders(const redisReply *reply) {
    return rl_reply_count(rl_reply_at(reply, 2)) > 0;
}

static bool shows_removal(const redisReply *reply) {
    return rl_reply_is(reply, REDIS_REPLY_INTEGER) && reply->integer > 0;
}

static bool is_inspection(const rl_operation *operation) {
    return operation->handle->count || rl_reply_is(rl_reply_at(operation->op->reply, 3), REDIS_REPLY_ARRAY);
}

static int push_is_locked(lua_State *L, rl_operation *operation) {
    if (!is_inspection(operation))
        return rl_push_unexpected(L, operation->op);
    lua_pushboolean(L, enough(operation->handle, operation->op, shows_holders));
    return 1;
}

static int push_forced(lua_State *L, rl_operation *operation) {
    if (!operation->handle->count && !rl_reply_is(operation->op->reply, REDIS_REPLY_INTEGER))
        return rl_push_unexpected(L, operation->op);
    lua_pushboolean(L, enough(operation->handle, operation->op, shows_removal));
    return 1;
}

typedef struct summary {
    int64_t left_ms, waiters;
} summary;

/* Appends to the list of holders at `list`. */
static void summarise(lua_State *L, int list, const rl_handle *lock, const rl_op *op, summary *sum) {
    for (size_t at = 0; at < lock->count; at++)
        if (rl_quorum_part(op, at))
            summarise(L, list, lock->members[at], rl_quorum_part(op, at), sum);
    int64_t left_ms, waiters;
    if (!rl_reply_number(rl_reply_at(op->reply, 0), &left_ms) || !rl_reply_number(rl_reply_at(op->reply, 1), &waiters))
        return;
    rl_mutex_lock();
    waiters = rl_min(waiters, RL_MAX_COUNT) + rl_wait_queues_unlisted(lock);
    rl_mutex_unlock();
    sum->left_ms = rl_max(sum->left_ms, left_ms);
    sum->waiters = rl_max(sum->waiters, waiters);
    const redisReply *holders = rl_reply_at(op->reply, 2);
    for (size_t at = 0; at < rl_reply_count(holders); at++) {
        rl_slice id = rl_reply_text(holders->element[at]);
        char hex[2 * RL_PERMIT_SIZE];
        if (lock->kind->permit_ids && id.size == RL_PERMIT_SIZE) {
            rl_hex_encode(id, hex);
            id = (rl_slice){hex, sizeof hex};
        }
        rl_push_slice(L, id);
        lua_rawseti(L, list, (int)rl_rawlen(L, list) + 1);
    }
}

/* Adds to the table on top. */
static void add_clients(lua_State *L, const rl_handle *lock, const rl_op *op) {
    for (size_t at = 0; at < lock->count; at++)
        if (rl_quorum_part(op, at))
            add_clients(L, lock->members[at], rl_quorum_part(op, at));
    rl_slice uuid;
    rl_registered client;
    for (size_t at = 0; lock->count == 0 && rl_inspect_next_client(op, &at, &uuid, &client);) {
        rl_push_slice(L, uuid);
        lua_createtable(L, 0, 3);
        rl_set_text(L, "host", client.host);
        rl_set_integer(L, "pid", client.pid);
        rl_set_text(L, "label", client.label);
        lua_rawset(L, -3);
    }
}

static size_t given_position(const rl_handle *group, size_t index) {
    size_t position = 0;
    while (rl_handle_given_member(group, position) != group->members[index])
        position++;
    return position;
}

static void push_report(lua_State *L, const rl_handle *lock, const rl_op *op) {
    summary sum = {0};
    luaL_checkstack(L, 6, NULL);
    lua_newtable(L);
    lua_newtable(L);
    add_clients(L, lock, op);
    lua_setfield(L, -2, "clients");
    lua_newtable(L);
    summarise(L, lua_gettop(L), lock, op, &sum);
    lua_setfield(L, -2, "holders");
    rl_set_number(L, "remaining", (double)sum.left_ms / 1000);
    rl_set_integer(L, "waiters", sum.waiters);
    if (lock->count == 0)
        return;
    lua_newtable(L);
    for (size_t at = 0; at < lock->count; at++) {
        const rl_op *part = rl_quorum_part(op, at);
        part ? push_report(L, lock->members[at], part) : lua_pushboolean(L, false);
        lua_rawseti(L, -2, (int)given_position(lock, at) + 1);
    }
    lua_setfield(L, -2, "members");
}

static int push_inspection(lua_State *L, rl_operation *operation) {
    if (!is_inspection(operation))
        return rl_push_unexpected(L, operation->op);
    push_report(L, operation->handle, operation->op);
    return 1;
}

static int look_at(lua_State *L, rl_op *(*start)(rl_handle *), int (*push)(lua_State *, rl_operation *)) {
    rl_call call = rl_call_open(L);
    rl_handle *lock = rl_self(L, rl_declared_by(L)->type);
    rl_check_last(L, 1);
    if (rl_call_refused(&call, rl_handle_client(lock)))
        return RL_REFUSED;
    rl_call_begin(&call, push);
    call.operation->handle = rl_handle_ref(lock);
    return rl_call_end(&call, start(lock));
}

int rl_lock_is_locked(lua_State *L) {
    return look_at(L, rl_holders_start, push_is_locked);
}

int rl_lock_inspect(lua_State *L) {
    return look_at(L, rl_inspect_start, push_inspection);
}

int rl_lock_force_release(lua_State *L) {
    return look_at(L, rl_force_release_start, push_forced);
}

/* core.detach(hold): from here the hold ends when it is collected, and no longer with its request or coroutine. */
static int detach(lua_State *L) {
    rl_hold *hold = rl_self(L, RL_TYPE_HOLD);
    rl_mutex_lock();
    rl_scope_remove_hold(hold);
    rl_mutex_unlock();
    return 0;
}

/* core.memo(hold): the second number of the reply that granted it. */
static int memo(lua_State *L) {
    const rl_hold *hold = rl_self(L, RL_TYPE_HOLD);
    rl_push_integer(L, hold->lease ? hold->lease->period_ms : 0);
    return 1;
}

const rl_function rl_lock_functions[] = {{"detach", detach}, {"memo", memo}, {0}};
