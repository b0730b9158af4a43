/* A minimal stand-in for the lua command, linked with a sanitizer. Preloading the sanitizer into the stock
 * interpreter would pass it on to every server that a spec starts.
 *
 * Usage: lua script [argument ...]  or  lua -e source */
#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
#include <stdio.h>
#include <string.h>

static int add_traceback(lua_State *L) {
    luaL_traceback(L, L, lua_tostring(L, 1), 1);
    return 1;
}

static int run_script(lua_State *L, int handler, int argc, char **argv) {
    lua_newtable(L);
    for (int i = 0; i < argc; i++) {
        lua_pushstring(L, argv[i]);
        lua_rawseti(L, -2, i - 1);
    }
    lua_setglobal(L, "arg");
    if (luaL_loadfile(L, argv[1]) || !lua_checkstack(L, argc))
        return 1;
    for (int i = 2; i < argc; i++)
        lua_pushstring(L, argv[i]);
    return lua_pcall(L, argc - 2, 0, handler);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        (void)fputs("usage: lua script [argument ...] | lua -e source\n", stderr);
        return 2;
    }
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    lua_pushcfunction(L, add_traceback);
    int handler = lua_gettop(L);
    int failed = argc == 3 && strcmp(argv[1], "-e") == 0 ? luaL_loadstring(L, argv[2]) || lua_pcall(L, 0, 0, handler)
                                                         : run_script(L, handler, argc, argv);
    if (failed)
        (void)fprintf(stderr, "lua: %s\n", lua_tostring(L, -1));
    lua_close(L);
    return failed ? 1 : 0;
}
