#include "binding/state.h"

#include "binding/arguments.h"

static const char *const type_names[RL_TYPE_COUNT] = {
    [RL_TYPE_CLIENT] = "client",       [RL_TYPE_SCRIPT] = "script",       [RL_TYPE_LOCK] = "lock",
    [RL_TYPE_RWLOCK] = "rwlock",       [RL_TYPE_SEMAPHORE] = "semaphore", [RL_TYPE_PERMITS] = "expirable_semaphore",
    [RL_TYPE_LATCH] = "latch",         [RL_TYPE_STOCK] = "stock",         [RL_TYPE_HOLD] = "hold",
    [RL_TYPE_OPERATION] = "operation", [RL_TYPE_SCOPE] = "scope",
};

const char *rl_type_name(rl_type type) {
    return type_names[type];
}

rl_state *rl_state_of(lua_State *L) {
    rl_state *state = *(rl_state **)lua_touserdata(L, lua_upvalueindex(1));
    if (!state)
        luaL_error(L, "redlatch cannot be used while its Lua state closes");
    return state;
}

void *rl_box_new(lua_State *L, rl_type type, size_t size) {
    void *box = memset(lua_newuserdata(L, size), 0, size);
    lua_rawgeti(L, LUA_REGISTRYINDEX, rl_state_of(L)->metatables[type]);
    lua_setmetatable(L, -2);
    return box;
}

void *rl_box_test(lua_State *L, int index, rl_type type) {
    if (lua_type(L, index) != LUA_TUSERDATA || !lua_getmetatable(L, index))
        return NULL;
    lua_rawgeti(L, LUA_REGISTRYINDEX, rl_state_of(L)->metatables[type]);
    bool same = lua_rawequal(L, -1, -2);
    lua_pop(L, 2);
    return same ? lua_touserdata(L, index) : NULL;
}

void *rl_self(lua_State *L, rl_type type) {
    void **box = rl_box_test(L, 1, type);
    if (!box)
        rl_raise(L, "self must be a redlatch %s, got %s (call methods with a colon)", type_names[type],
                 luaL_typename(L, 1));
    if (!*box)
        rl_raise(L, "the %s has been garbage-collected", type_names[type]);
    return *box;
}

void *rl_box_empty(lua_State *L) {
    void **box = lua_touserdata(L, 1);
    void *pointer = *box;
    *box = NULL;
    return pointer;
}
