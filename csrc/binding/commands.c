#include "binding/commands.h"

#include "hold/unknown_command.h"
#include "redis/catalog.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define WORDS_ON_STACK 16
#define MAX_WORDS 1000000

typedef struct number_text {
    char text[32];
} number_text;

/* Strings are borrowed from Lua, which the caller's stack or tables keep alive. */
typedef struct words {
    rl_slice *items;
    number_text *numbers;
    size_t count, size;
    rl_slice few_items[WORDS_ON_STACK];
    number_text few_numbers[WORDS_ON_STACK];
} words;

static void reserve(lua_State *L, words *list, size_t count, bool guarded) {
    size_t most = guarded ? RL_MAX_GUARDED_WORDS + 1 : MAX_WORDS;
    if (count > most)
        rl_raise(L, "at most %zu arguments can be sent, got %zu", most - guarded, count - guarded);
    list->count = list->size = 0;
    list->items = list->few_items;
    list->numbers = list->few_numbers;
    if (count <= WORDS_ON_STACK)
        return;
    list->items = lua_newuserdata(L, count * (sizeof(rl_slice) + sizeof(number_text)));
    list->numbers = (number_text *)(list->items + count);
}

/* Whole numbers have no point or exponent, and others the fewest digits that read back exactly, on every Lua. */
static rl_slice spell_number(lua_State *L, int index, number_text *space) {
    int64_t whole;
    rl_digits digits;
    if (rl_to_integer(L, index, &whole)) {
        rl_slice text = rl_decimal(&digits, whole);
        return (rl_slice){memcpy(space->text, text.data, text.size), text.size};
    }
    double value = lua_tonumber(L, index);
    for (int precision = 15; precision <= 17; precision++) {
        (void)snprintf(space->text, sizeof space->text, "%.*g", precision, value);
        if (strtod(space->text, NULL) == value)
            break;
    }
    char *comma = strchr(space->text, ','); /* from the locale */
    if (comma)
        *comma = '.';
    return rl_text(space->text);
}

void rl_push_word(lua_State *L, int index) {
    number_text space;
    lua_type(L, index) == LUA_TNUMBER ? rl_push_slice(L, spell_number(L, index, &space)) : lua_pushvalue(L, index);
}

static void add_word(lua_State *L, words *list, int index, const char *name, size_t position) {
    bool number = lua_type(L, index) == LUA_TNUMBER;
    if (number && isnan(lua_tonumber(L, index)))
        rl_raise(L, "%s %zu is NaN", name, position);
    if (!number && lua_type(L, index) != LUA_TSTRING)
        rl_raise(L, "%s %zu must be a string or a number, got %s", name, position, luaL_typename(L, index));
    rl_slice word = number ? spell_number(L, index, &list->numbers[list->count]) : rl_to_slice(L, index);
    list->items[list->count++] = word;
    list->size += word.size;
    if (list->size > RL_MAX_COMMAND_SIZE)
        rl_raise(L, "the arguments are past the limit of %zu MiB", RL_MAX_COMMAND_SIZE >> 20);
}

static void add_list(lua_State *L, words *list, int table, size_t count, const char *name) {
    for (size_t at = 1; at <= count; at++) {
        lua_rawgeti(L, table, (int)at);
        add_word(L, list, -1, name, at);
        lua_pop(L, 1);
    }
}

static void push_value(lua_State *L, const redisReply *reply) {
    switch (reply->type) {
    case REDIS_REPLY_INTEGER:
        rl_push_integer(L, reply->integer);
        break;
    case REDIS_REPLY_NIL:
        lua_pushlightuserdata(L, NULL);
        break;
    case REDIS_REPLY_ARRAY:
        luaL_checkstack(L, 3, NULL);
        lua_createtable(L, (int)reply->elements, 0);
        for (size_t at = 0; at < reply->elements; at++) {
            push_value(L, reply->element[at]);
            lua_rawseti(L, -2, (int)at + 1);
        }
        break;
    case REDIS_REPLY_ERROR:
        lua_newtable(L);
        rl_set_text(L, "err", rl_reply_text(reply));
        break;
    default:
        rl_push_slice(L, rl_reply_text(reply));
    }
}

static int push_reply(lua_State *L, rl_operation *operation) {
    push_value(L, operation->op->reply);
    return 1;
}

static int run(rl_call *call, rl_client *client, const rl_command *command) {
    if (rl_call_refused(call, client))
        return RL_REFUSED;
    rl_call_begin(call, push_reply);
    return rl_call_end(call, rl_command_start_described(client, command, call->scope));
}

static int refuse_on_cluster(lua_State *L, rl_client *client, rl_slice name) {
    rl_error error;
    rl_fail(&error, RL_CONFIG,
            "cannot send %s to a cluster: it would reach one node, whose answer would pass for all. Send it to each "
            "node, as `redis-cli --cluster call` does",
            name.data);
    rl_mutex_lock();
    rl_stats_count_failure(&client->stats, error.code);
    rl_mutex_unlock();
    return rl_push_error(L, &error);
}

int rl_run_command(rl_call *call, rl_client *client, rl_command command) {
    lua_State *L = call->L;
    bool guard = command.guard;
    int top = lua_gettop(L);
    words list;
    rl_slice name = rl_check_string(L, 2, "command", 1, 256);
    if (rl_slice_contains(name, " "))
        rl_raise(L, "command must be one word: pass its arguments separately");
    reserve(L, &list, (size_t)top - 1, guard);
    for (int index = 2; index <= top; index++)
        add_word(L, &list, index, "argument", (size_t)index - 1);
    const char *objection = command.probes ? NULL : rl_catalog_objection(list.items, list.count);
    if (objection)
        rl_raise(L, "cannot send %s: %s", name.data, objection);
    if (guard && rl_catalog_runs_code(name))
        rl_raise(L, "cannot guard %s: use hold:script", name.data);
    if (rl_router_sharded(&client->router) && !command.probes && rl_catalog_spans_nodes(list.items, list.count))
        return refuse_on_cluster(L, client, name);
    command.words = list.items;
    command.count = list.count;
    return run(call, client, &command);
}

typedef struct script_box {
    rl_script *script;
    rl_client *client;
    rl_hold *guard;
} script_box;

int rl_make_script(lua_State *L, rl_client *client, rl_hold *guard) {
    rl_slice source = rl_check_string(L, 2, "source", 1, RL_MAX_COMMAND_SIZE);
    rl_check_last(L, 2);
    if (guard && rl_slice_starts(source, "#!"))
        rl_raise(L, "a guarded script cannot begin with #!, since the check of the hold comes first");
    script_box *box = rl_box_new(L, RL_TYPE_SCRIPT, sizeof *box);
    rl_mutex_lock();
    box->script = guard ? rl_guarded_script(source) : rl_script_foreign(rl_text(""), source);
    box->client = rl_client_ref(client);
    box->guard = rl_hold_ref(guard);
    rl_mutex_unlock();
    if (!box->script)
        rl_raise(L, "out of memory");
    return 1;
}

static int script_run(lua_State *L) {
    rl_call call = rl_call_open(L);
    rl_self(L, RL_TYPE_SCRIPT);
    const script_box *box = lua_touserdata(L, 1);
    rl_check_last(L, 3);
    size_t keys = rl_is_absent(L, 2) ? 0 : rl_check_list(L, 2, "keys");
    size_t arguments = rl_is_absent(L, 3) ? 0 : rl_check_list(L, 3, "args");
    words list;
    reserve(L, &list, keys + arguments + (box->guard != NULL), box->guard);
    add_list(L, &list, 2, keys, "key");
    add_list(L, &list, 3, arguments, "argument");
    rl_command command = {box->script, list.items, list.count, keys, .guard = box->guard};
    return run(&call, box->client, &command);
}

static int script_collect(lua_State *L) {
    script_box *box = lua_touserdata(L, 1);
    rl_mutex_lock();
    rl_script_unref(box->script);
    rl_hold_unref(box->guard);
    if (box->client)
        rl_client_unref(box->client);
    rl_mutex_unlock();
    *box = (script_box){0};
    return 0;
}

const rl_type_info rl_script_type = {
    .type = RL_TYPE_SCRIPT,
    .starters = (const rl_function[]){{"run", script_run}, {0}},
    .collect = script_collect,
};
