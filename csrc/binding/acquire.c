#include "binding/acquire.h"

#include "binding/commands.h"
#include "binding/owner.h"
#include "kinds/lock/export.h"
#include "kinds/lock/update.h"
#include "wait/acquire.h"

static int push_grant(lua_State *L, rl_operation *operation) {
    if (operation->op->reply) {
        rl_push_slice(L, rl_reply_text(operation->op->reply));
        return 1;
    }
    if (!operation->grant)
        return rl_push_true(L, operation);
    *(rl_hold **)rl_box_new(L, RL_TYPE_HOLD, sizeof(rl_hold *)) = operation->grant;
    operation->grant = NULL;
    return 1;
}

static void read_how(rl_call *call, int index, const rl_handle *handle, bool counted, rl_demand *demand) {
    lua_State *L = call->L;
    if (lua_isnumber(L, index) && counted && !demand->once)
        rl_raise(L, "options must be a table, got %s: write the wait as { wait = seconds }", luaL_typename(L, index));
    if (lua_type(L, index) == LUA_TNUMBER || (!counted && !demand->once && lua_type(L, index) == LUA_TSTRING))
        demand->options.wait = rl_check_duration(L, index, "wait", RL_DURATION_WAIT);
    else if (rl_check_options(L, index, "options", handle->kind->interface->options, ""))
        rl_read_options(L, index, call, &demand->options);
    if (demand->once && demand->options.wait != RL_UNSET)
        rl_raise(L, demand->resumes ? "resume never waits" : "try never waits: use acquire for a wait");
    rl_check_takeover(L, &demand->options, &handle->options);
}

static void check_function(lua_State *L, int index) {
    if (!lua_isfunction(L, index))
        rl_raise(L, "fn must be a function, got %s", lua_isnone(L, index) ? "nil" : luaL_typename(L, index));
}

static void read_demand(rl_call *call, const rl_method *method, const rl_handle *handle, rl_demand *demand) {
    lua_State *L = call->L;
    const rl_parameter *counted = method->parameters;
    bool takes_function = method->verb == RL_VERB_WITH || method->verb == RL_VERB_RUN;
    int index = 2;
    if (counted && !lua_isnone(L, index) && rl_is_absent(L, index))
        index++;
    else if (counted && !lua_isnone(L, index) && !lua_istable(L, index) && !lua_isfunction(L, index))
        demand->count = (uint32_t)rl_check_integer(L, index++, counted->name, counted->least, counted->most);
    if (takes_function && lua_isfunction(L, index))
        return;
    read_how(call, index, handle, counted, demand);
    takes_function ? check_function(L, index + 1) : rl_check_last(L, index);
}

static rl_demand new_demand(const rl_call *call, bool once) {
    return (rl_demand){.options = RL_NO_OPTIONS, .count = 1, .once = once, .blocking = call->mode == RL_BLOCKS};
}

/* Takes the mutex. */
static void begin(rl_call *call, const rl_handle *handle, rl_demand *demand, int (*push)(lua_State *, rl_operation *)) {
    if (handle->kind->is_lock)
        demand->caller = rl_call_owner(call);
    rl_call_begin(call, push);
    call->operation->endless = rl_acquire_wait(handle, demand) == RL_NEVER;
}

int rl_call_acquire(lua_State *L) {
    const rl_method *method = rl_declared_by(L)->method;
    rl_call call = rl_call_open(L);
    rl_handle *handle = rl_self(L, rl_declared_by(L)->type);
    rl_demand demand = new_demand(&call, method->verb == RL_VERB_TRY);
    read_demand(&call, method, handle, &demand);
    if (demand.count == 0)
        return rl_push_true(L, NULL);
    if (rl_call_refused(&call, rl_handle_client(handle)))
        return RL_REFUSED;
    begin(&call, handle, &demand, push_grant);
    return rl_call_end(&call, rl_acquire_start(handle, &demand, call.scope));
}

int rl_call_resume(lua_State *L) {
    rl_call call = rl_call_open(L);
    rl_handle *lock = rl_self(L, rl_declared_by(L)->type);
    if (!lock->kind->resume)
        rl_raise(L, "only an exclusive lock on one server can be resumed, and no %s", lock->kind->name);
    rl_exported exported = rl_export_read(lock->kind, rl_slice_trim(rl_check_string(L, 2, "ticket", 1, RL_MAX_NAME)));
    rl_demand demand = new_demand(&call, true);
    demand.resumes = &exported;
    read_how(&call, 3, lock, false, &demand);
    rl_check_last(L, 3);
    if (rl_call_refused(&call, rl_handle_client(lock)))
        return RL_REFUSED;
    begin(&call, lock, &demand, push_grant);
    void *kept = rl_buffer_grow(&call.operation->note, sizeof exported);
    demand.resumes = kept ? memcpy(kept, &exported, sizeof exported) : NULL;
    return rl_call_end(&call, kept ? rl_acquire_start(lock, &demand, call.scope) : NULL);
}

static int push_turn(lua_State *L, rl_operation *operation) {
    rl_updates **box = rl_box_new(L, RL_TYPE_TURN, sizeof(rl_updates *));
    rl_slice value;
    rl_mutex_lock();
    *box = rl_update_take(operation->op, &value);
    rl_mutex_unlock();
    value.data ? rl_push_slice(L, value) : lua_pushnil(L);
    return 2;
}

int rl_call_update(lua_State *L) {
    rl_call call = rl_call_open(L);
    rl_handle *lock = rl_self(L, rl_declared_by(L)->type);
    rl_demand demand = new_demand(&call, false);
    if (lock->count || !rl_kind_is_exclusive(lock->kind))
        rl_raise(L, "update is for an exclusive lock on one server, and no %s", lock->kind->name);
    int index = lua_isfunction(L, 3) || (lua_type(L, 2) == LUA_TSTRING && lua_type(L, 3) != LUA_TSTRING) ? 2 : 3;
    if (index == 3)
        read_how(&call, 2, lock, false, &demand);
    rl_slice key = rl_check_string(L, index, "key", 1, RL_MAX_NAME);
    check_function(L, index + 1);
    if (rl_call_refused(&call, rl_handle_client(lock)))
        return RL_REFUSED;
    begin(&call, lock, &demand, push_turn);
    return rl_call_end(&call, rl_update_start(lock, key, &demand));
}

/* turn:apply(value, [how,] key, fn, ...) gives what pcall would, with a number as its string. Called from C, fn cannot
 * yield. */
static int turn_apply(lua_State *L) {
    while (!lua_isfunction(L, 3))
        lua_remove(L, 3);
    lua_pushvalue(L, 2);
    lua_insert(L, 4);
    bool ok = lua_pcall(L, lua_gettop(L) - 3, LUA_MULTRET, 0) == 0;
    luaL_checkstack(L, 3, NULL);
    lua_settop(L, (int)rl_max(lua_gettop(L), 3));
    if (ok) {
        rl_push_word(L, 3);
        lua_replace(L, 3);
    }
    if (ok && !rl_is_absent(L, 3) && (lua_type(L, 3) != LUA_TSTRING || rl_rawlen(L, 3) > RL_MAX_VALUE_SIZE)) {
        ok = false;
        lua_pushfstring(L,
                        "lock:update: fn must return nil, redlatch.null, a number or a string of up to 16 MiB, got %s",
                        lua_type(L, 3) == LUA_TSTRING ? "a longer one" : luaL_typename(L, 3));
        lua_replace(L, 3);
    }
    lua_pushboolean(L, ok);
    lua_replace(L, 2);
    return lua_gettop(L) - 1;
}

/* turn:submit(value) */
static int turn_submit(lua_State *L) {
    rl_call call = rl_call_open(L);
    rl_self(L, RL_TYPE_TURN);
    rl_change change = lua_isnil(L, 2) ? RL_LEAVES : lua_isstring(L, 2) ? RL_SETS : RL_DELETES;
    rl_slice value = change == RL_SETS ? rl_to_slice(L, 2) : rl_text("");
    rl_updates **box = lua_touserdata(L, 1), *updates = *box;
    rl_call_begin(&call, rl_push_true);
    *box = NULL;
    return rl_call_end(&call, rl_update_submit(updates, change, value));
}

static int turn_abandon(lua_State *L) {
    rl_updates *updates = rl_box_empty(L);
    rl_mutex_lock();
    if (updates)
        rl_update_abandon(updates);
    rl_mutex_unlock();
    return 0;
}

const rl_type_info rl_turn_type = {
    .type = RL_TYPE_TURN,
    .methods = (const rl_function[]){{"apply", turn_apply}, {"abandon", turn_abandon}, {0}},
    .starters = (const rl_function[]){{"submit", turn_submit}, {0}},
    .collect = turn_abandon,
};
