#include "binding/call.h"

#include "binding/nginx.h"
#include "binding/owner.h"
#include "hold/release.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define CANCEL_FLUSH (250 * RL_MS)

#if LUA_VERSION_NUM >= 503
bool rl_can_yield(lua_State *L) {
    return lua_isyieldable(L);
}
#else
static int (*is_yieldable)(lua_State *);

static void find_is_yieldable(void) {
    *(void **)&is_yieldable = dlsym(RTLD_DEFAULT, "lua_isyieldable");
}

/* One build serves both LuaJIT, which can tell, and Lua 5.1, which cannot. */
bool rl_can_yield(lua_State *L) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_is_yieldable);
    return !is_yieldable || is_yieldable(L);
}
#endif

void rl_push_pending_mark(lua_State *L) {
    lua_pushvalue(L, lua_upvalueindex(1));
}

rl_call rl_call_open(lua_State *L) {
    static const rl_site blocking = {.mode = RL_BLOCKS, .host = "blocking"};
    const rl_site *site = lua_isnil(L, 1) ? &blocking : lua_touserdata(L, 1);
    rl_call call = {.L = L, .state = rl_state_of(L), .site = site, .mode = site->mode};
    call.in_request = site->phase[0] && site->mode != RL_BLOCKS;
    if (call.in_request)
        rl_nginx_locate(&call);
    if (call.mode == RL_YIELDS && !rl_can_yield(L))
        call.mode = RL_CANNOT_WAIT;
    lua_remove(L, 1);
    if (!call.in_request) {
        lua_pushthread(L);
        call.scope = rl_thread_scope(L, lua_gettop(L));
        lua_pop(L, 1);
    }
    return call;
}

bool rl_call_refused(rl_call *call, rl_client *client) {
    if (call->mode != RL_CANNOT_WAIT)
        return false;
    rl_error error;
    const rl_site *site = call->site;
    if (site->mode == RL_CANNOT_WAIT && call->in_request)
        rl_fail(&error, RL_CANNOT_YIELD, "this call waits for Redis, and nginx cannot yield in the %s phase",
                site->phase);
    else if (site->mode == RL_CANNOT_WAIT)
        rl_fail(&error, RL_CANNOT_YIELD, "this call waits for Redis, and %s cannot yield here: call it in a coroutine",
                site->host);
    else
        rl_fail(&error, RL_CANNOT_YIELD,
                "this call waits for Redis, and cannot yield across a C call such as require or a gsub callback");
    rl_mutex_lock();
    rl_stats_count_failure(&client->stats, error.code);
    rl_mutex_unlock();
    return rl_push_error(call->L, &error);
}

/* Makes sure of a free ticket before anything is started. */
static void reserve_ticket(lua_State *L, rl_state *state) {
    if (state->first_free)
        return;
    int count = 2 * state->ticket_count + 16;
    rl_ticket *tickets = realloc(state->tickets, (size_t)(count + 1) * sizeof *tickets);
    if (!tickets)
        rl_raise(L, "out of memory");
    for (int at = state->ticket_count + 1; at <= count; at++)
        tickets[at] = (rl_ticket){.next_free = at < count ? at + 1 : 0};
    state->first_free = state->ticket_count + 1;
    state->tickets = tickets;
    state->ticket_count = count;
}

/* A userdata with a finalizer is costly, so one that no Lua code has seen serves again. It is not anchored while it is
 * in use, so that after an error the collector still ends its operation. */
static rl_operation *push_operation(lua_State *L, const rl_state *state) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->spare_operation);
    rl_operation *spare = lua_touserdata(L, -1);
    if (!spare) {
        lua_pop(L, 1);
        return rl_box_new(L, RL_TYPE_OPERATION, sizeof(rl_operation));
    }
    lua_pushboolean(L, false);
    lua_rawseti(L, LUA_REGISTRYINDEX, state->spare_operation);
    return spare;
}

static void keep_as_spare(const rl_call *call) {
    lua_pushvalue(call->L, call->operation_at);
    lua_rawseti(call->L, LUA_REGISTRYINDEX, call->state->spare_operation);
}

static bool open_signal(rl_state *state, rl_error *error) {
    return state->signal.sleeping = rl_loop_open(&state->signal, error);
}

void rl_call_begin(rl_call *call, int (*push)(lua_State *, rl_operation *)) {
    rl_error error;
    rl_loop *loop = call->state->set.loop;
    call->operation = push_operation(call->L, call->state);
    call->operation_at = lua_gettop(call->L);
    call->operation->push = push;
    if (call->mode == RL_YIELDS)
        reserve_ticket(call->L, call->state);
    rl_mutex_lock();
    if (call->mode == RL_BLOCKS)
        rl_loop_attend(loop);
    else if (call->mode == RL_YIELDS && call->in_request)
        rl_nginx_attach(call->state);
    else if (call->mode == RL_YIELDS && open_signal(call->state, &error))
        loop->host_bell = &call->state->signal;
    if (rl_loop_is_open(loop))
        rl_loop_catch_up(loop);
}

/* `state` is NULL if it has gone first. */
static void empty(rl_state *state, rl_operation *operation) {
    int ticket = operation->op ? operation->op->ticket : 0;
    if (ticket && state) {
        if (operation->op->notify) /* its caller has vanished, which the adapter may notice when it next looks */
            rl_loop_wake(&state->signal);
        state->tickets[ticket].next_free = state->first_free;
        state->first_free = ticket;
        state->tickets_taken--;
    }
    rl_op_free(&operation->op);
    rl_release_unclaimed(&operation->grant);
    rl_hold_unref(operation->subject);
    rl_handle_unref(operation->handle);
    rl_buffer_free(&operation->note);
    *operation = (rl_operation){0};
}

static void discard(rl_state *state, rl_operation *operation) {
    rl_mutex_lock();
    empty(state, operation);
    rl_mutex_unlock();
}

/* After this, no other thread changes what is about to be read. */
static bool collect(rl_operation *operation) {
    rl_op *op = operation->op;
    if (op->done)
        rl_list_remove(&op->in_wait);
    if (!rl_op_collect(op))
        return false;
    operation->grant = op->hold;
    op->hold = NULL;
    op->notify = NULL;
    rl_task_cancel(&op->notification);
    if (operation->settle)
        operation->settle(operation);
    if (op->error.code)
        rl_stats_count_failure(&op->client->stats, op->error.code);
    return true;
}

static int deliver(lua_State *L, rl_state *state, rl_operation *operation) {
    const rl_error *error = &operation->op->error;
    int results = error->code ? rl_push_error(L, error) : operation->push(L, operation);
    if (error->code && operation->push_more)
        results += operation->push_more(L, operation);
    discard(state, operation);
    return results;
}

bool rl_run_hooks(lua_State *L) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, rl_state_of(L)->empty_chunk);
    return lua_pcall(L, 0, 0, 0) == 0;
}

/* The interrupt may end the program, so the cancel gets a moment to reach Redis. */
static void cancel_for_interrupt(rl_call *call) {
    rl_loop *loop = call->state->set.loop;
    rl_time deadline = rl_now() + CANCEL_FLUSH;
    empty(call->state, call->operation);
    rl_settle();
    while (loop->jobs && rl_loop_is_open(loop) && rl_now() < deadline)
        rl_loop_wait(loop, rl_now() + 5 * RL_MS);
    rl_loop_unattend(loop);
    rl_mutex_unlock();
    lua_error(call->L);
}

static void wake_blocked(void *observer, rl_op *op) {
    (void)op;
    rl_loop_wake(observer);
}

static void block(rl_call *call) {
    rl_loop *loop = call->state->set.loop;
    rl_op_observe(call->operation->op, wake_blocked, loop);
    while (!collect(call->operation)) {
        rl_settle();
        if (call->operation->op->done || rl_loop_wait(loop, RL_NEVER))
            continue;
        rl_mutex_unlock();
        bool survived = rl_run_hooks(call->L);
        rl_mutex_lock();
        if (!survived)
            cancel_for_interrupt(call);
    }
}

static void wake_yielded(void *observer, rl_op *op) {
    rl_state *state = observer;
    if (!op->done) /* it was collected, and has begun again */
        return;
    rl_list_push(&state->finished, &op->in_wait);
    rl_loop_wake(state->set.loop->exported ? state->set.loop : &state->signal);
}

/* The operation's userdata is on top of the stack. */
static int suspend(lua_State *L, int ticket) {
    rl_push_pending_mark(L);
    lua_insert(L, -2);
    lua_pushinteger(L, ticket);
    return 3;
}

static void take_ticket(rl_call *call, rl_op *op) {
    rl_state *state = call->state;
    op->ticket = state->first_free;
    state->first_free = state->tickets[op->ticket].next_free;
    state->tickets_taken++;
    rl_op_observe(op, wake_yielded, state);
    if (call->in_request && call->scope)
        rl_list_push(&call->scope->ops, &op->in_scope);
}

int rl_call_end(rl_call *call, rl_op *op) {
    rl_operation *operation = call->operation;
    rl_state *state = call->state;
    bool done = true;
    operation->op = op;
    if (op && call->request)
        rl_scope_keep_connected(call->scope, op->client);
    if (op && call->mode == RL_BLOCKS) {
        block(call);
    } else if (op) {
        rl_settle();
        done = collect(operation);
    }
    if (call->mode == RL_BLOCKS)
        rl_loop_unattend(state->set.loop);
    if (!done && call->mode == RL_YIELDS)
        take_ticket(call, op);
    state->set.loop->host_bell = NULL;
    bool polls = call->in_request && !state->set.loop->exported;
    rl_mutex_unlock();

    if (!op) {
        rl_error error;
        rl_fail_memory(&error);
        return rl_push_error(call->L, &error);
    }
    if (done) {
        int results = deliver(call->L, state, operation);
        keep_as_spare(call);
        return results;
    }
    if (call->mode == RL_YIELDS)
        return suspend(call->L, polls ? 0 : op->ticket);
    discard(state, operation);
    return rl_push_true(call->L, NULL);
}

int rl_push_true(lua_State *L, rl_operation *operation) {
    (void)operation;
    lua_pushboolean(L, true);
    return 1;
}

int rl_push_unexpected(lua_State *L, const rl_op *op) {
    rl_error error;
    rl_fail_reply(&error, op->client);
    return rl_push_error(L, &error);
}

static rl_operation *check_operation(lua_State *L) {
    rl_self(L, RL_TYPE_OPERATION);
    return lua_touserdata(L, 1);
}

/* resume(operation, ticket) */
static int resume(lua_State *L) {
    rl_operation *operation = check_operation(L);
    int ticket = (int)lua_tointeger(L, 2);
    rl_mutex_lock();
    bool done = collect(operation);
    rl_mutex_unlock();
    lua_settop(L, 1);
    return done ? deliver(L, rl_state_of(L), operation) : suspend(L, ticket);
}

static int end_if_endless(lua_State *L) {
    rl_operation *operation = check_operation(L);
    rl_mutex_lock();
    if (operation->endless && !operation->op->done)
        rl_op_abort(operation->op, "the worker is exiting");
    rl_mutex_unlock();
    return 0;
}

/* The descriptor that is readable while take_finished has tickets to give. */
static int signal_descriptor(lua_State *L) {
    rl_state *state = rl_state_of(L);
    rl_error error;
    rl_mutex_lock();
    bool open = open_signal(state, &error);
    if (!rl_list_empty(&state->finished))
        rl_loop_wake(&state->signal);
    int fd = state->signal.bell.fd;
    rl_mutex_unlock();
    if (!open)
        return rl_push_error(L, &error);
    lua_pushinteger(L, fd);
    return 1;
}

/* The ticket of one finished operation, or nothing. */
static int take_finished(lua_State *L) {
    rl_state *state = rl_state_of(L);
    rl_mutex_lock();
    rl_list *first = rl_list_pop(&state->finished);
    int ticket = first ? RL_CONTAINER(first, rl_op, in_wait)->ticket : 0;
    if (!first && rl_loop_is_open(&state->signal))
        rl_loop_hush(&state->signal);
    if (!first && rl_loop_is_open(state->set.loop))
        rl_loop_post_postponed(state->set.loop);
    rl_mutex_unlock();
    lua_pushinteger(L, ticket);
    return ticket != 0;
}

static int can_yield(lua_State *L) {
    lua_pushboolean(L, rl_can_yield(L));
    return 1;
}

static int any_waiting(lua_State *L) {
    lua_pushboolean(L, rl_state_of(L)->tickets_taken > 0);
    return 1;
}

/* new_site(mode, host, phase) */
static int new_site(lua_State *L) {
    static const char *const modes[] = {
        [RL_BLOCKS] = "block", [RL_YIELDS] = "yield", [RL_CANNOT_WAIT] = "refuse", NULL};
    rl_site site = {.mode = (rl_mode)luaL_checkoption(L, 1, NULL, modes)};
    (void)snprintf(site.host, sizeof site.host, "%s", luaL_checkstring(L, 2));
    (void)snprintf(site.phase, sizeof site.phase, "%s", luaL_checkstring(L, 3));
    *(rl_site *)lua_newuserdata(L, sizeof site) = site;
    return 1;
}

const rl_function rl_call_functions[] = {
    {"new_site", new_site},
    {"any_waiting", any_waiting},
    {"resume", resume},
    {"end_if_endless", end_if_endless},
    {"signal_descriptor", signal_descriptor},
    {"take_finished", take_finished},
    {"can_yield", can_yield},
    {0},
};

static int collect_garbage(lua_State *L) {
    rl_operation *operation = lua_touserdata(L, 1);
    if (operation->push)
        discard(*(rl_state **)lua_touserdata(L, lua_upvalueindex(1)), operation);
    return 0;
}

const rl_type_info rl_operation_type = {.type = RL_TYPE_OPERATION, .collect = collect_garbage};
