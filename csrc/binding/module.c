/* The entry point of redlatch.core: the state, and the functions that need no client. */
#include "binding/locks.h"
#include "binding/nginx.h"
#include "binding/types.h"

#include <stdlib.h>

#define REGISTRY_KEY "redlatch.core"
#define CORE_VERSION 3 /* of the contract with lua/redlatch */

static int now(lua_State *L) {
    lua_pushnumber(L, rl_seconds(rl_now()));
    return 1;
}

static int check_sleep(lua_State *L) {
    lua_pushnumber(L, rl_seconds(rl_check_duration(L, 1, "seconds", RL_DURATION_SLEEP)));
    return 1;
}

static int sleep_blocking(lua_State *L) {
    rl_time until = rl_now() + rl_check_duration(L, 1, "seconds", RL_DURATION_SLEEP);
    while (!rl_sleep_until(until))
        if (!rl_run_hooks(L))
            return lua_error(L);
    return 0;
}

/* Names the chunk whose frames errors skip, to point at the user's line. */
static int set_wrapper_source(lua_State *L) {
    lua_settop(L, 1);
    lua_rawseti(L, LUA_REGISTRYINDEX, rl_state_of(L)->wrapper_source);
    return 0;
}

/* own_key(lock, word): for the command, the key of ours that has this word. */
static int own_key(lua_State *L) {
    const rl_handle *lock = rl_self(L, rl_type_of(rl_plain_lock.interface));
    rl_key key = {.form = RL_KEY_OWN, .before = rl_check_string(L, 2, "word", 1, 32), .after = RL_LITERAL("")};
    rl_spelling space;
    rl_mutex_lock();
    rl_slice text = rl_key_spell(&key, lock->name, rl_text(""), &space);
    rl_mutex_unlock();
    rl_push_slice(L, text);
    return 1;
}

static const rl_function module_functions[] = {
    {"own_key", own_key},
    {"now", now},
    {"check_sleep", check_sleep},
    {"sleep", sleep_blocking},
    {"set_wrapper_source", set_wrapper_source},
    {0},
};

/* The state's userdata is older than all others of ours, so it is finalized after them. */
static int close_state(lua_State *L) {
    rl_state *state = rl_box_empty(L);
    if (!state)
        return 0;
    rl_process_leave(&state->set);
    rl_mutex_lock();
    rl_list_remove(&state->in_nginx);
    rl_loop_close(&state->signal);
    rl_mutex_unlock();
    free(state->tickets);
    free(state);
    return 0;
}

static int reference_weak_table(lua_State *L, const char *mode) {
    lua_newtable(L);
    lua_newtable(L);
    rl_set_text(L, "__mode", rl_text(mode));
    lua_setmetatable(L, -2);
    return luaL_ref(L, LUA_REGISTRYINDEX);
}

/* Pushes the state's userdata, and anchors it. */
static rl_state *open_state(lua_State *L) {
    const rl_subsystem *subsystem = rl_nginx_subsystem(L);
    rl_state **box = lua_newuserdata(L, sizeof(rl_state *));
    *box = NULL;
    lua_newtable(L);
    lua_pushcfunction(L, close_state);
    lua_setfield(L, -2, "__gc");
    lua_setmetatable(L, -2);
    rl_state *state = calloc(1, sizeof *state);
    if (!state || !rl_process_join(&state->set, subsystem ? rl_nginx_loop() : &state->own_loop)) {
        free(state);
        luaL_error(L, "redlatch: out of memory");
        return NULL;
    }
    rl_list_init(&state->finished);
    state->subsystem = subsystem;
    *box = state;
    state->scopes = reference_weak_table(L, "k");
    state->serials = reference_weak_table(L, "kv");
    luaL_loadstring(L, "return");
    state->empty_chunk = luaL_ref(L, LUA_REGISTRYINDEX);
    lua_pushboolean(L, false);
    state->wrapper_source = luaL_ref(L, LUA_REGISTRYINDEX);
    lua_pushboolean(L, false);
    state->spare_operation = luaL_ref(L, LUA_REGISTRYINDEX);
    return state;
}

static void push_module(lua_State *L) {
    static const rl_function *const functions[] = {
        module_functions,  rl_call_functions, rl_owner_functions, rl_nginx_functions, rl_nginx_coroutine_functions,
        rl_hold_functions, rl_lock_functions, rl_client_functions};
    rl_state *state = open_state(L);
    lua_newtable(L);
    for (size_t at = 0; at < RL_COUNT(functions); at++)
        rl_add_functions(L, NULL, functions[at]);
    rl_add_types(L, state);
    lua_pushvalue(L, 1);
    lua_setfield(L, -2, "pending");
    lua_pushlightuserdata(L, NULL);
    lua_setfield(L, -2, "null");
    rl_set_integer(L, "version", CORE_VERSION);
}

__attribute__((visibility("default"))) int luaopen_redlatch_core(lua_State *L);

/* A second require, after package.loaded was cleared, gets the same module, so that old handles keep working. */
int luaopen_redlatch_core(lua_State *L) {
    lua_getfield(L, LUA_REGISTRYINDEX, REGISTRY_KEY);
    if (!lua_isnil(L, -1))
        return 1;
    if (!rl_reader_self_test())
        return luaL_error(L, "redlatch: this process has loaded another version of hiredis, whose replies cannot be "
                             "read: rebuild redlatch against the static libhiredis.a");
    lua_settop(L, 0);
    push_module(L);
    lua_pushvalue(L, -1);
    lua_setfield(L, LUA_REGISTRYINDEX, REGISTRY_KEY);
    return 1;
}
