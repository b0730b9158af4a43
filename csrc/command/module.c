/* redlatch.command.child: command/child.h for Lua. It is a module of its own, so that the library handles no signal.
 * Deadlines are readings of redlatch.now(). */
#include "base/list.h"
#include "binding/compat.h"
#include "command/child.h"

#include <errno.h>
#include <signal.h>

static rl_time check_time(lua_State *L, int index) {
    return (rl_time)(luaL_checknumber(L, index) * (double)RL_SECOND);
}

/* start(words, deadline): whether it runs; if not, the cause and whether there is no such program. */
static int start(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    size_t count = rl_rawlen(L, 1);
    rl_time deadline = check_time(L, 2);
    const char **words = lua_newuserdata(L, (count + 1) * sizeof *words);
    for (size_t at = 0; at < count; at++) {
        lua_rawgeti(L, 1, (int)at + 1);
        luaL_checktype(L, -1, LUA_TSTRING);
        words[at] = lua_tostring(L, -1);
        lua_pop(L, 1);
    }
    words[count] = NULL;
    int failure = count ? rl_child_start((char *const *)words, deadline) : ENOENT;
    lua_pushboolean(L, !failure);
    lua_pushstring(L, strerror(failure));
    lua_pushboolean(L, failure == ENOENT);
    return 3;
}

/* await(pause, deadline): whether a signal cannot reach it; once it has ended, also its status and the signal that we
 * should end by, if any. */
static int await(lua_State *L) {
    rl_child_news news = rl_child_wait(check_time(L, 1), check_time(L, 2));
    lua_pushboolean(L, news.out_of_reach);
    lua_pushinteger(L, news.status);
    lua_pushinteger(L, news.fatal_signal);
    if (!news.ended)
        lua_pop(L, 2);
    else if (!news.fatal_signal)
        lua_pop(L, 1);
    return lua_gettop(L) - 2;
}

/* end_by(signal) */
static int end_by(lua_State *L) {
    rl_child_imitate((int)luaL_checkinteger(L, 1));
    return 0;
}

/* stop(by_force) */
static int stop(lua_State *L) {
    rl_child_signal(lua_toboolean(L, 1) ? SIGKILL : SIGTERM);
    return 0;
}

__attribute__((visibility("default"))) int luaopen_redlatch_command_child(lua_State *L);

int luaopen_redlatch_command_child(lua_State *L) {
    static const luaL_Reg functions[] = {{"start", start}, {"await", await}, {"stop", stop}, {"end_by", end_by}};
    lua_newtable(L);
    for (size_t at = 0; at < RL_COUNT(functions); at++) {
        lua_pushcfunction(L, functions[at].func);
        lua_setfield(L, -2, functions[at].name);
    }
    return 1;
}
