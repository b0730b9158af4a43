#include "agenda.h"

#include <stdbool.h>
#include <stdlib.h>

#define AGENDA "sim.agenda"

typedef struct event {
    lua_Integer time, number;
} event;

typedef struct agenda {
    event *heap; /* from 1 */
    size_t size, capacity;
} agenda;

static bool before(event a, event b) {
    return a.time < b.time || (a.time == b.time && a.number < b.number);
}

static int push(lua_State *L) {
    agenda *self = lua_touserdata(L, 1);
    event added = {luaL_checkinteger(L, 2), luaL_checkinteger(L, 3)};
    if (self->size + 1 >= self->capacity) {
        event *grown = realloc(self->heap, (2 * self->capacity + 64) * sizeof *grown);
        if (!grown)
            return luaL_error(L, "out of memory");
        self->heap = grown;
        self->capacity = 2 * self->capacity + 64;
    }
    size_t at = ++self->size;
    for (; at > 1 && before(added, self->heap[at / 2]); at /= 2)
        self->heap[at] = self->heap[at / 2];
    self->heap[at] = added;
    return 0;
}

static int pop(lua_State *L) {
    agenda *self = lua_touserdata(L, 1);
    if (!self->size)
        return 0;
    lua_pushinteger(L, self->heap[1].time);
    lua_pushinteger(L, self->heap[1].number);
    event last = self->heap[self->size--];
    size_t at = 1;
    for (size_t child; (child = 2 * at) <= self->size; at = child) {
        child += child < self->size && before(self->heap[child + 1], self->heap[child]);
        if (!before(self->heap[child], last))
            break;
        self->heap[at] = self->heap[child];
    }
    self->heap[at] = last;
    return 2;
}

static int collect(lua_State *L) {
    free(((agenda *)lua_touserdata(L, 1))->heap);
    return 0;
}

int sim_new_agenda(lua_State *L) {
    static const luaL_Reg methods[] = {{"push", push}, {"pop", pop}, {"__gc", collect}, {0}};
    *(agenda *)lua_newuserdata(L, sizeof(agenda)) = (agenda){0};
    if (luaL_newmetatable(L, AGENDA)) {
        luaL_setfuncs(L, methods, 0);
        lua_pushvalue(L, -1);
        lua_setfield(L, -2, "__index");
    }
    lua_setmetatable(L, -2);
    return 1;
}
