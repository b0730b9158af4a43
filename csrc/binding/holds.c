#include "binding/holds.h"

#include "binding/commands.h"
#include "binding/handles.h"
#include "hold/await.h"
#include "hold/extend.h"
#include "hold/permits.h"
#include "hold/release.h"
#include "kinds/lock/export.h"

int rl_end_release(rl_call *call, rl_hold *hold) {
    return rl_call_end(call, rl_release_start(hold));
}

static int hold_release(lua_State *L) {
    rl_call call = rl_call_open(L);
    rl_hold *hold = rl_self(L, RL_TYPE_HOLD);
    rl_call_begin(&call, rl_push_true);
    return rl_call_end(&call, rl_release_start(hold));
}

/* A release that fails changes nothing about whether the hold had lasted. */
static void report_verdict(rl_operation *operation) {
    const rl_hold *hold = operation->subject;
    rl_error *error = &operation->op->error;
    if (hold->verdict == RL_HOLD_WAS_LOST || hold->verdict == RL_HOLD_TAKEN_BACK) {
        rl_hold_explain_loss(hold, error);
    } else if (hold->verdict == RL_HOLD_IN_DOUBT) {
        rl_fail(error, RL_UNKNOWN, "it is unknown whether the suspended hold lasted%s%s", error->code ? ": " : "",
                error->code ? error->message : "");
    } else if (error->code) {
        rl_stats_count_failure(&operation->op->client->stats, error->code);
        error->code = RL_OK;
    }
}

/* The end of `with`: succeeds if the hold lasted until now, or until the function gave it up. */
static int hold_conclude(lua_State *L) {
    rl_call call = rl_call_open(L);
    rl_hold *hold = rl_self(L, RL_TYPE_HOLD);
    rl_call_begin(&call, rl_push_true);
    call.operation->subject = rl_hold_ref(hold);
    call.operation->settle = report_verdict;
    return rl_call_end(&call,
                       hold->ending ? rl_op_settled(rl_handle_client(hold->handle), NULL) : rl_release_start(hold));
}

static rl_time time_left(lua_State *L) {
    rl_hold *hold = rl_self(L, RL_TYPE_HOLD);
    rl_mutex_lock();
    rl_time valid_until = rl_hold_valid_until(hold);
    rl_mutex_unlock();
    return valid_until ? rl_max(valid_until - rl_now(), 1) : 0;
}

static int hold_valid(lua_State *L) {
    lua_pushboolean(L, time_left(L) > 0);
    return 1;
}

static int hold_remaining(lua_State *L) {
    lua_pushnumber(L, rl_seconds(time_left(L)));
    return 1;
}

static const char *const state_names[] = {
    [RL_HELD] = "held", [RL_SUSPENDED] = "suspended", [RL_HOLD_LOST] = "lost", [RL_HOLD_RELEASED] = "released"};

static rl_hold_state state_of(rl_hold *hold, const char **reason) {
    rl_mutex_lock();
    rl_hold_notice_loss(hold);
    rl_hold_state state = rl_hold_state_of(hold);
    *reason = rl_hold_reason(hold);
    rl_mutex_unlock();
    return state;
}

static int hold_state(lua_State *L) {
    const char *reason;
    lua_pushstring(L, state_names[state_of(rl_self(L, RL_TYPE_HOLD), &reason)]);
    if (reason)
        lua_pushstring(L, reason);
    return reason ? 2 : 1;
}

static int push_new_state(lua_State *L, rl_operation *operation) {
    lua_pushboolean(L, true);
    lua_pushstring(L, state_names[rl_await_lost_state(operation->op)]);
    return 2;
}

/* Waits while the hold is in the state `during`. */
static int await(lua_State *L, rl_hold_state during) {
    rl_call call = rl_call_open(L);
    rl_hold *hold = rl_self(L, RL_TYPE_HOLD);
    rl_time wait = RL_NEVER;
    const char *reason;
    rl_check_last(L, 2);
    if (lua_istable(L, 2) && rl_check_options(L, 2, "options", "wait", ""))
        rl_option_duration(L, 2, "wait", RL_DURATION_WAIT, &wait);
    else if (!rl_is_absent(L, 2))
        wait = rl_check_duration(L, 2, "wait", RL_DURATION_WAIT);
    if (wait > 0 && state_of(hold, &reason) == during && rl_call_refused(&call, rl_handle_client(hold->handle)))
        return RL_REFUSED;
    rl_call_begin(&call, during == RL_HELD ? push_new_state : rl_push_true);
    call.operation->endless = wait == RL_NEVER;
    rl_time deadline = call.mode == RL_CANNOT_WAIT ? 0 : rl_after(rl_now(), wait);
    return rl_call_end(&call, (during == RL_HELD ? rl_await_lost_start : rl_await_valid_start)(hold, deadline));
}

static int hold_await_lost(lua_State *L) {
    return await(L, RL_HELD);
}

static int hold_await_valid(lua_State *L) {
    return await(L, RL_SUSPENDED);
}

static int hold_call(lua_State *L) {
    rl_call call = rl_call_open(L);
    rl_hold *hold = rl_self(L, RL_TYPE_HOLD);
    return rl_run_command(&call, rl_handle_client(hold->handle), (rl_command){.guard = hold});
}

static int hold_commit(lua_State *L) {
    rl_call call = rl_call_open(L);
    rl_hold *hold = rl_self(L, RL_TYPE_HOLD);
    return rl_run_command(&call, rl_handle_client(hold->handle), (rl_command){.guard = hold, .commits = true});
}

static int push_ticket(lua_State *L, rl_operation *operation) {
    lua_pushstring(L, operation->note.data);
    return 1;
}

static int hold_export(lua_State *L) {
    rl_call call = rl_call_open(L);
    rl_hold *hold = rl_self(L, RL_TYPE_HOLD);
    rl_time span = rl_check_seconds(L, 2, "seconds", 50 * RL_MS, RL_LONGEST_EXPORT);
    rl_check_last(L, 2);
    if (rl_call_refused(&call, rl_handle_client(hold->handle)))
        return RL_REFUSED;
    rl_call_begin(&call, push_ticket);
    void *ticket = rl_buffer_grow(&call.operation->note, sizeof(rl_ticket_text));
    return rl_call_end(&call, ticket ? rl_export_start(hold, span, ticket) : NULL);
}

/* kept_form(value): the string that `store` would keep, or nil. */
static int kept_form(lua_State *L) {
    rl_push_word(L, 1);
    return lua_type(L, -1) == LUA_TSTRING && rl_rawlen(L, -1) <= RL_MAX_VALUE_SIZE;
}

/* store(hold, string): the end of a run. */
static int hold_store(lua_State *L) {
    rl_call call = rl_call_open(L);
    rl_hold *hold = rl_self(L, RL_TYPE_HOLD);
    rl_slice value = rl_check_string(L, 2, "value", 0, RL_MAX_VALUE_SIZE);
    rl_call_begin(&call, rl_push_true);
    rl_end how = {.by = RL_RELEASED, .script = hold->handle->kind->store, .left_behind = value};
    return rl_call_end(&call, rl_end_hold(hold, &how));
}

/* committed(hold): the value that its commit has kept, or that commit's failure, or nothing. */
static int hold_committed(lua_State *L) {
    const rl_hold *hold = rl_self(L, RL_TYPE_HOLD);
    rl_mutex_lock();
    const rl_kept *kept = hold->kept;
    rl_mutex_unlock();
    if (kept && !kept->error.code)
        lua_pushlstring(L, kept->bytes, kept->size);
    return !kept ? 0 : kept->error.code ? rl_push_error(L, &kept->error) : 1;
}

static int hold_period(lua_State *L) {
    const rl_hold *hold = rl_self(L, RL_TYPE_HOLD);
    int64_t period_ms = hold->lease ? hold->lease->period_ms : 0;
    if (!period_ms)
        lua_pushnil(L);
    else if (period_ms % 1000)
        lua_pushnumber(L, (double)period_ms / 1000);
    else
        rl_push_integer(L, period_ms / 1000);
    return 1;
}

static int hold_script(lua_State *L) {
    rl_hold *hold = rl_self(L, RL_TYPE_HOLD);
    return rl_make_script(L, rl_handle_client(hold->handle), hold);
}

static int hold_token(lua_State *L) {
    const rl_hold *hold = rl_self(L, RL_TYPE_HOLD);
    if (hold->lease && hold->lease->token)
        rl_push_integer(L, hold->lease->token);
    else
        lua_pushnil(L);
    return 1;
}

static int hold_ids(lua_State *L) {
    const rl_hold *hold = rl_self(L, RL_TYPE_HOLD);
    if (!hold->handle->kind->permit_ids)
        rl_raise(L, "only the hold of an expirable semaphore has ids");
    char text[2 * RL_PERMIT_SIZE];
    lua_createtable(L, (int)hold->lease->count, 0);
    for (uint32_t at = 0; at < hold->lease->count; at++) {
        rl_permit_spell(hold->lease, at, text);
        lua_pushlstring(L, text, sizeof text);
        lua_rawseti(L, -2, (int)at + 1);
    }
    return 1;
}

static int hold_extend(lua_State *L) {
    rl_call call = rl_call_open(L);
    rl_hold *hold = rl_self(L, RL_TYPE_HOLD);
    rl_time ttl = rl_check_duration(L, 2, "seconds", RL_DURATION_LEASE);
    rl_check_last(L, 2);
    if (rl_call_refused(&call, rl_handle_client(hold->handle)))
        return RL_REFUSED;
    rl_call_begin(&call, rl_push_true);
    return rl_call_end(&call, rl_extend_start(hold, ttl));
}

static int hold_detach(lua_State *L) {
    rl_hold *hold = rl_self(L, RL_TYPE_HOLD);
    rl_mutex_lock();
    if (!hold->release_due)
        rl_scope_remove_hold(hold);
    rl_mutex_unlock();
    lua_settop(L, 1);
    return 1;
}

static int hold_collect(lua_State *L) {
    rl_hold *hold = rl_box_empty(L);
    rl_mutex_lock();
    if (hold)
        rl_release_dropped(hold);
    rl_mutex_unlock();
    return 0;
}

static int hold_describe(lua_State *L) {
    rl_hold *hold = rl_self(L, RL_TYPE_HOLD);
    const char *reason;
    rl_hold_state state = state_of(hold, &reason);
    lua_pushstring(L, "redlatch hold on ");
    rl_push_label(L, hold->handle);
    lua_pushfstring(L, " (%s)", state == RL_HELD ? "valid" : state_names[state]);
    lua_concat(L, 3);
    return 1;
}

const rl_function rl_hold_functions[] = {
    {"conclude", hold_conclude}, {"kept_form", kept_form}, {"store", hold_store}, {"committed", hold_committed}, {0}};

const rl_type_info rl_hold_type = {
    .type = RL_TYPE_HOLD,
    .methods = (const rl_function[]){{"valid", hold_valid},
                                     {"state", hold_state},
                                     {"remaining", hold_remaining},
                                     {"script", hold_script},
                                     {"token", hold_token},
                                     {"period", hold_period},
                                     {"ids", hold_ids},
                                     {"detach", hold_detach},
                                     {0}},
    .starters = (const rl_function[]){{"release", hold_release},
                                      {"await_lost", hold_await_lost},
                                      {"await_valid", hold_await_valid},
                                      {"call", hold_call},
                                      {"commit", hold_commit},
                                      {"export", hold_export},
                                      {"extend", hold_extend},
                                      {0}},
    .collect = hold_collect,
    .describe = hold_describe,
};
