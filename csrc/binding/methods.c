#include "binding/methods.h"

#include "binding/parameters.h"
#include "client/script_call.h"

typedef struct results {
    rl_results base;
    lua_State *L;
    int depth; /* of open tables */
} results;

static lua_State *stack_of(rl_results *base) {
    return ((results *)base)->L;
}

/* Puts away the value on top. */
static void put(rl_results *base, const char *field) {
    lua_State *L = stack_of(base);
    if (field)
        lua_setfield(L, -2, field);
    else if (((results *)base)->depth)
        lua_rawseti(L, -2, (int)rl_rawlen(L, -2) + 1);
}

static void put_boolean(rl_results *base, const char *field, bool value) {
    lua_pushboolean(stack_of(base), value);
    put(base, field);
}

static void put_integer(rl_results *base, const char *field, int64_t value) {
    rl_push_integer(stack_of(base), value);
    put(base, field);
}

static void put_seconds(rl_results *base, const char *field, rl_time value) {
    lua_pushnumber(stack_of(base), rl_seconds(value));
    put(base, field);
}

static void put_text(rl_results *base, const char *field, rl_slice value) {
    rl_push_slice(stack_of(base), value);
    put(base, field);
}

static void open_table(rl_results *base) {
    luaL_checkstack(stack_of(base), 4, NULL);
    lua_createtable(stack_of(base), 0, 8);
    ((results *)base)->depth++;
}

static void close_table(rl_results *base, const char *field) {
    ((results *)base)->depth--;
    put(base, field);
}

static const rl_value *values_of(const rl_operation *operation) {
    return (const void *)operation->note.data;
}

static const rl_results putters = {put_boolean, put_integer, put_seconds, put_text, open_table, close_table};

static int push_explanation(lua_State *L, rl_operation *operation) {
    results report = {putters, L, 0};
    int top = lua_gettop(L);
    operation->method->explain(operation->op->reply, &report.base);
    return lua_gettop(L) - top;
}

static int push_report(lua_State *L, rl_operation *operation) {
    results report = {putters, L, 0};
    int top = lua_gettop(L);
    if (!operation->method->report(operation->op->reply, values_of(operation), &report.base))
        return rl_push_unexpected(L, operation->op);
    return lua_gettop(L) - top;
}

static void settle(rl_operation *operation) {
    operation->method->settle(operation->handle, operation->op, values_of(operation));
}

static bool waits_without_limit(const rl_parameter *parameter, const rl_value *values) {
    while (parameter && parameter->name && strcmp(parameter->name, "wait") != 0)
        parameter++;
    return parameter && parameter->name && values[parameter->slot].number == RL_NEVER;
}

int rl_call_method(lua_State *L) {
    const rl_method *method = rl_declared_by(L)->method;
    rl_call call = rl_call_open(L);
    rl_handle *handle = rl_self(L, rl_declared_by(L)->type);
    rl_value values[RL_MAX_VALUES];
    rl_read_parameters(L, 2, method->parameters, "", values);
    const char *objection = method->objection ? method->objection(handle, values) : NULL;
    if (objection)
        rl_raise(L, "%s", objection);
    if (method->effect == RL_RETURNS && values[RL_COUNT_SLOT].given && values[RL_COUNT_SLOT].number == 0)
        return rl_push_true(L, NULL);
    if (method->effect != RL_RETURNS && rl_call_refused(&call, rl_handle_client(handle)))
        return RL_REFUSED;

    rl_call_begin(&call, push_report);
    call.operation->method = method;
    call.operation->endless = waits_without_limit(method->parameters, values);
    call.operation->handle = rl_handle_ref(handle);
    call.operation->settle = method->settle ? settle : NULL;
    call.operation->push_more = method->explain ? push_explanation : NULL;
    if (method->prepare)
        method->prepare(handle, values);
    const rl_value *kept = rl_values_keep(values, &call.operation->note);
    return rl_call_end(&call, kept ? (method->start ? method->start : rl_method_start)(handle, method, kept) : NULL);
}
