/* One simulated process: a Lua state of its own around this copy of the module, and the functions by which
 * process.lua drives it.
 *
 * Plain values and tables are copied between the two states. Anything else crosses as a number, which the sender's
 * `export` gives out and the receiver's `import` turns into a stand-in. Each state has those in its table of hooks. */
#include "system.h"

#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>

#define DEEPEST 16

int luaopen_redlatch_core(lua_State *L);

static const char hooks_key;
static lua_State *guest;
/* The innermost thread of each state that is waiting for the other. */
static lua_State *driver, *guest_caller;

static void push_hook(lua_State *L, const char *name) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, &hooks_key);
    lua_getfield(L, -1, name);
    lua_remove(L, -2);
}

/* An error must not unwind through the module, or through the other state. */
static void call_hook(lua_State *L, int arguments, int results) {
    if (lua_pcall(L, arguments, results, 0) == LUA_OK)
        return;
    (void)fprintf(stderr, "the simulator has failed: %s\n", lua_tostring(L, -1));
    abort();
}

static bool is_plain_table(lua_State *L, int index) {
    if (!lua_istable(L, index))
        return false;
    if (!lua_getmetatable(L, index))
        return true;
    lua_pop(L, 1);
    return false;
}

static void copy(lua_State *from, int index, lua_State *to, int depth) {
    size_t size;
    if (!lua_checkstack(from, 4) || !lua_checkstack(to, 4))
        abort();
    if (lua_isnil(from, index)) {
        lua_pushnil(to);
    } else if (lua_isboolean(from, index)) {
        lua_pushboolean(to, lua_toboolean(from, index));
    } else if (lua_isinteger(from, index)) {
        lua_pushinteger(to, lua_tointeger(from, index));
    } else if (lua_type(from, index) == LUA_TNUMBER) {
        lua_pushnumber(to, lua_tonumber(from, index));
    } else if (lua_type(from, index) == LUA_TSTRING) {
        const char *text = lua_tolstring(from, index, &size);
        lua_pushlstring(to, text, size);
    } else if (lua_islightuserdata(from, index)) {
        lua_pushlightuserdata(to, lua_touserdata(from, index));
    } else if (is_plain_table(from, index) && depth < DEEPEST) {
        lua_newtable(to);
        for (lua_pushnil(from); lua_next(from, index); lua_pop(from, 1)) {
            copy(from, lua_gettop(from) - 1, to, depth + 1);
            copy(from, lua_gettop(from), to, depth + 1);
            lua_rawset(to, -3);
        }
    } else {
        push_hook(from, "export");
        lua_pushvalue(from, index);
        call_hook(from, 1, 2);
        push_hook(to, "import");
        copy(from, lua_gettop(from) - 1, to, depth);
        copy(from, lua_gettop(from), to, depth);
        lua_pop(from, 2);
        call_hook(to, 2, 1);
    }
}

/* Calls the hook of `to` that the first argument names, with the other arguments. */
static int cross(lua_State *from, lua_State *to) {
    int count = lua_gettop(from), base = lua_gettop(to);
    if (!lua_checkstack(to, 4))
        abort();
    push_hook(to, lua_tostring(from, 1));
    for (int at = 2; at <= count; at++)
        copy(from, at, to, 0);
    call_hook(to, count - 1, LUA_MULTRET);
    int last = lua_gettop(to);
    for (int at = base + 1; at <= last; at++)
        copy(to, at, from, 0);
    lua_settop(to, base);
    return last - base;
}

static int call_driver(lua_State *L) {
    lua_State *outer = guest_caller;
    guest_caller = L;
    int results = cross(L, driver);
    guest_caller = outer;
    return results;
}

void sim_transmit(const char *what, int connection, int port, rl_slice bytes) {
    if (!lua_checkstack(driver, 6))
        abort();
    push_hook(driver, "transmit");
    lua_pushstring(driver, what);
    lua_pushinteger(driver, connection);
    if (port)
        lua_pushinteger(driver, port);
    else
        lua_pushlstring(driver, bytes.data, bytes.size);
    call_hook(driver, 3, 0);
}

bool sim_sleep(rl_time until) {
    if (!lua_checkstack(driver, 3))
        abort();
    push_hook(driver, "sleep");
    lua_pushinteger(driver, until);
    call_hook(driver, 1, 2);
    sim.now = lua_tointeger(driver, -2);
    bool undisturbed = lua_toboolean(driver, -1);
    lua_pop(driver, 2);
    return undisturbed;
}

/* open(hooks, agent's code, pid, entropy, wall clock's offset) */
static int open_guest(lua_State *L) {
    size_t size;
    const char *agent = luaL_checklstring(L, 2, &size);
    sim.pid = (int)luaL_checkinteger(L, 3);
    sim.entropy = (uint64_t)luaL_checkinteger(L, 4);
    sim.wall_offset = luaL_checkinteger(L, 5);
    lua_pushvalue(L, 1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &hooks_key);

    guest = luaL_newstate();
    lua_gc(guest, LUA_GCSTOP);
    luaL_openlibs(guest);
    if (luaL_loadbuffer(guest, agent, size, "agent") != LUA_OK)
        return luaL_error(L, "%s", lua_tostring(guest, -1));
    lua_pushcfunction(guest, call_driver);
    lua_pushcfunction(guest, luaopen_redlatch_core);
    call_hook(guest, 2, 1);
    lua_rawsetp(guest, LUA_REGISTRYINDEX, &hooks_key);
    return 0;
}

static int call_guest(lua_State *L) {
    return cross(L, guest_caller ? guest_caller : guest);
}

/* Returns how many blocks of the heap, and how many descriptors, the module has left behind. */
static int close_guest(lua_State *L) {
    lua_close(guest);
    lua_pushnil(L);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &hooks_key);
    lua_pushinteger(L, sim_sweep_heap());
    lua_pushinteger(L, sim.descriptors);
    return 2;
}

static int run_thread(lua_State *L) {
    (void)L;
    sim_run_thread();
    return 0;
}

/* receive(connection, news [, bytes]) */
static int receive(lua_State *L) {
    static const char *const news[] = {"connected", "refused", "bytes", "closed", "reset", NULL};
    rl_slice bytes;
    bytes.data = luaL_optlstring(L, 3, "", &bytes.size);
    sim_receive((int)luaL_checkinteger(L, 1), (sim_news)luaL_checkoption(L, 2, NULL, news), bytes);
    return 0;
}

/* status(descriptor) returns when the thread is due, and whether that descriptor and a blocked caller are ready. */
static int status(lua_State *L) {
    lua_pushinteger(L, sim_thread_is_ready() ? sim.now : sim.alarm);
    lua_pushboolean(L, sim_readable((int)lua_tointeger(L, 1)));
    lua_pushboolean(L, sim_sleeper_is_ready());
    return 3;
}

/* Every function takes the process's time first. */
static int enter(lua_State *L) {
    lua_State *outer = driver;
    driver = L;
    sim.now = luaL_checkinteger(L, 1);
    lua_remove(L, 1);
    int results = lua_tocfunction(L, lua_upvalueindex(1))(L);
    driver = outer;
    return results;
}

__attribute__((visibility("default"))) int sim_push_functions(lua_State *L);

int sim_push_functions(lua_State *L) {
    static const luaL_Reg functions[] = {{"open", open_guest},       {"call", call_guest}, {"close", close_guest},
                                         {"run_thread", run_thread}, {"receive", receive}, {"status", status}};
    if (guest)
        return luaL_error(L, "this copy of the module was not unloaded");
    lua_newtable(L);
    for (size_t at = 0; at < RL_COUNT(functions); at++) {
        lua_pushcfunction(L, functions[at].func);
        lua_pushcclosure(L, enter, 1);
        lua_setfield(L, -2, functions[at].name);
    }
    return 1;
}
