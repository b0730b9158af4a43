/* The events that are due, as a binary heap: agenda:push(time, number), and time, number = agenda:pop(). */
#pragma once

#include <lauxlib.h>

int sim_new_agenda(lua_State *L);
