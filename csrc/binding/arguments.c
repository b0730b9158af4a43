#include "binding/arguments.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#define HOUR (3600 * RL_SECOND)

/* The level of the function that called redlatch, past our own Lua files: those in the folder of the wrappers. */
static int caller_level(lua_State *L) {
    lua_Debug frame;
    int level = 1;
    lua_rawgeti(L, LUA_REGISTRYINDEX, rl_state_of(L)->wrapper_source);
    const char *wrappers = lua_isstring(L, -1) ? lua_tostring(L, -1) : "=none", *slash = strrchr(wrappers, '/');
    rl_slice folder = slash ? (rl_slice){wrappers, (size_t)(slash + 1 - wrappers)} : rl_text(wrappers);
    while (lua_getstack(L, level, &frame) && lua_getinfo(L, "S", &frame) &&
           strncmp(frame.source, folder.data, folder.size) == 0)
        level++;
    return level;
}

void rl_raise(lua_State *L, const char *format, ...) {
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    luaL_where(L, caller_level(L));
    lua_pushvalue(L, lua_upvalueindex(2));
    lua_pushstring(L, ": ");
    lua_pushstring(L, message);
    lua_concat(L, 4);
    lua_error(L);
    __builtin_unreachable();
}

int rl_push_error(lua_State *L, const rl_error *error) {
    lua_pushnil(L);
    lua_pushstring(L, error->message);
    lua_pushstring(L, rl_code_name(error->code));
    if (error->detail == RL_DETAIL_POSITION)
        rl_push_integer(L, error->number);
    else if (error->detail == RL_DETAIL_SECONDS)
        lua_pushnumber(L, rl_seconds(error->number));
    return error->detail ? 4 : 3;
}

static _Noreturn void wrong_type(lua_State *L, int index, const char *name, const char *expected) {
    rl_raise(L, "%s must be %s, got %s", name, expected, lua_isnone(L, index) ? "nil" : luaL_typename(L, index));
}

/* Digits with a sign and a point, as a query string or a file gives them. Lua's own reading differs between versions
 * and locales, and takes "0x10" and "inf". */
static bool read_decimal(rl_slice text, double *number) {
    double digits = 0, scale = 1;
    bool any = false, point = false;
    size_t at = text.size && (text.data[0] == '-' || text.data[0] == '+');
    for (; at < text.size; at++) {
        char byte = text.data[at];
        if (byte == '.' && !point) {
            point = true;
        } else if (byte >= '0' && byte <= '9') {
            digits = digits * 10 + (byte - '0');
            scale *= point ? 10 : 1;
            any = true;
        } else {
            return false;
        }
    }
    *number = (any && text.data[0] == '-' ? -digits : digits) / scale;
    return any && isfinite(*number);
}

/* The message leaves a string out, since it may be anyone's text on its way to a log. */
static double check_number(lua_State *L, int index, const char *name, const char *expected) {
    double number = 0;
    if (lua_type(L, index) == LUA_TNUMBER)
        number = lua_tonumber(L, index);
    else if (lua_type(L, index) != LUA_TSTRING)
        wrong_type(L, index, name, expected);
    else if (!read_decimal(rl_slice_trim(rl_to_slice(L, index)), &number))
        rl_raise(L, "%s must be %s, got a string that is no decimal number", name, expected);
    if (isnan(number))
        rl_raise(L, "%s must be %s, got NaN", name, expected);
    return number;
}

/* `most` is RL_NEVER where math.huge is allowed besides a year. */
static rl_time check_span(lua_State *L, int index, const char *name, rl_time least, rl_time most, const char *advice) {
    bool endless = most == RL_NEVER;
    double seconds = check_number(L, index, name, "a number of seconds"), limit = rl_seconds(endless ? RL_YEAR : most);
    if (seconds == INFINITY && endless)
        return RL_NEVER;
    bool maybe_milliseconds = seconds > limit && seconds / 1000 <= limit;
    if (seconds < rl_seconds(least) || seconds > limit)
        rl_raise(L, "%s must be from %g to %.0f seconds%s, got %.14g%s%s", name, rl_seconds(least), limit,
                 endless ? " or math.huge" : "", seconds, seconds > limit ? advice : "",
                 maybe_milliseconds ? ". If you meant milliseconds, give seconds" : "");
    return llround(seconds * (double)RL_SECOND);
}

rl_time rl_check_seconds(lua_State *L, int index, const char *name, rl_time least, rl_time most) {
    return check_span(L, index, name, least, most, "");
}

/* Whether the running function has this in its name, such as "client:once" or "once:run". */
static bool is_called(lua_State *L, const char *part) {
    return strstr(lua_tostring(L, lua_upvalueindex(2)), part) != NULL;
}

rl_time rl_check_duration(lua_State *L, int index, const char *name, rl_duration sort) {
    static const rl_time ranges[][2] = {
        [RL_DURATION_WAIT] = {0, RL_NEVER},
        [RL_DURATION_LEASE] = {50 * RL_MS, HOUR},
        [RL_DURATION_MAX_HOLD] = {50 * RL_MS, RL_NEVER},
        [RL_DURATION_TAKEOVER] = {100 * RL_MS, HOUR / 2},
        [RL_DURATION_IO_TIMEOUT] = {10 * RL_MS, HOUR},
        [RL_DURATION_SLEEP] = {0, RL_YEAR},
    };
    const char *hint = "";
    if (sort == RL_DURATION_LEASE)
        hint = is_called(L, "once") ? ". The lease covers only the run: keep says how long its value is kept"
                                    : ". A lease need not cover the work: it is renewed for as long as the hold "
                                      "lasts, which max_hold can limit";
    return check_span(L, index, name, ranges[sort][0], ranges[sort][1], hint);
}

bool rl_check_boolean(lua_State *L, int index, const char *name) {
    if (!lua_isboolean(L, index))
        wrong_type(L, index, name, "true or false");
    return lua_toboolean(L, index);
}

int64_t rl_check_integer(lua_State *L, int index, const char *name, int64_t least, int64_t most) {
    double given = check_number(L, index, name, "a whole number");
    bool whole = given == floor(given) && fabs(given) <= (double)RL_EXACT_IN_DOUBLE;
    int64_t number = whole ? (int64_t)given : 0;
    if (!(whole || rl_to_integer(L, index, &number)) || number < least || number > most)
        rl_raise(L, "%s must be a whole number from %lld to %lld, got %.14g", name, (long long)least, (long long)most,
                 given);
    return number;
}

rl_slice rl_check_string(lua_State *L, int index, const char *name, size_t least, size_t most) {
    if (lua_type(L, index) != LUA_TSTRING)
        wrong_type(L, index, name, "a string");
    rl_slice text = rl_to_slice(L, index);
    if (text.size < least || text.size > most)
        rl_raise(L, "%s must be %zu to %zu bytes long, got %zu", name, least, most, text.size);
    return text;
}

void rl_check_last(lua_State *L, int index) {
    for (int extra = index + 1; extra <= lua_gettop(L); extra++)
        if (!rl_is_absent(L, extra))
            rl_raise(L, "unexpected extra argument, a %s", luaL_typename(L, extra));
}

int rl_word_position(rl_slice word, const char *list) {
    int position = 1;
    for (rl_slice rest = rl_text(list); rest.size; position++)
        if (rl_slice_equal(rl_slice_cut(&rest, ' '), word))
            return position;
    return 0;
}

#define EXPIRY "ttl exptime expire expiry expires lease_time leaseTime px ex"
#define TIME_LIMIT "timeout blocking_timeout wait_time waitTime"
#define IO_LIMIT "connect_timeout read_timeout send_timeout"

/* What to say to the habits of other libraries. The first row that fits is taken: one whose `function` is part of the
 * running function's name, and whose `option`, if it has one, is known there. */
static const struct {
    const char *habits, *function, *option, *advice;
} advices[] = {
    {EXPIRY, "once", NULL, "use keep, an option of client:once, for how long the value is kept"},
    {EXPIRY " window interval period", "rate_limiter", NULL, "use per, an option of client:rate_limiter, in seconds"},
    {EXPIRY, "stock", NULL, "use the stock's reservation for how long an order stays reserved"},
    {EXPIRY, "cart", NULL, "use each stock's reservation for how long an order stays reserved"},
    {EXPIRY, "room", NULL, "use the room's rule stay for how long a visitor may be inside"},
    {EXPIRY, "", "lease", "use lease, in seconds, with renew = false if it is to run out"},
    {EXPIRY, "semaphore", NULL, "only the permits of an expirable_semaphore expire"},
    {TIME_LIMIT, ":try", NULL, "try never waits: use acquire, with wait"},
    {TIME_LIMIT, ":resume", NULL, "resume never waits"},
    {TIME_LIMIT, "", "wait", "use wait for how long to wait, and the client's io_timeout for how long Redis may take"},
    {TIME_LIMIT " " IO_LIMIT, "", NULL, "use io_timeout, an option of redlatch.new, for how long Redis may take"},
    {"host port", "", "url", "use url = \"redis://host:port\""},
    {"host port", "", "master", "list each sentinel as \"host:port\""},
    {"host", "", "server_name", "use server_name"},
    {"ssl", "", "tls", "use tls"},
    {"database", "", "db", "use db"},
};

static _Noreturn void unknown_option(lua_State *L, rl_slice key, const char *name, const char *known) {
    for (size_t at = 0; at < RL_COUNT(advices); at++)
        if (rl_word_position(key, advices[at].habits) && is_called(L, advices[at].function) &&
            (!advices[at].option || rl_word_position(rl_text(advices[at].option), known)))
            rl_raise(L, "unknown option '%s' in %s: %s; known here: %s", key.data, name, advices[at].advice, known);
    rl_raise(L, "unknown option '%.60s' in %s: known here: %s", key.data, name, known);
}

bool rl_check_options(lua_State *L, int index, const char *name, const char *known, const char *also) {
    if (rl_is_absent(L, index))
        return false;
    if (!lua_istable(L, index))
        wrong_type(L, index, name, "a table");
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        if (lua_type(L, -2) != LUA_TSTRING) {
            if (rl_word_position(rl_text("..."), known) && lua_type(L, -2) == LUA_TNUMBER)
                continue;
            rl_raise(L, "%s takes only named fields, got a %s key", name, luaL_typename(L, -2));
        }
        rl_slice key = rl_to_slice(L, -2);
        if (!rl_word_position(key, known) && !rl_word_position(key, also) && !rl_is_absent(L, -1))
            unknown_option(L, key, name,
                           *known || *also ? lua_pushfstring(L, "%s%s%s", known, *known && *also ? " " : "", also)
                                           : "none");
    }
    return true;
}

bool rl_push_option(lua_State *L, int table, const char *name) {
    lua_pushstring(L, name);
    lua_rawget(L, table);
    if (!rl_is_absent(L, -1))
        return true;
    lua_pop(L, 1);
    return false;
}

void rl_option_duration(lua_State *L, int table, const char *name, rl_duration sort, rl_time *target) {
    if (!rl_push_option(L, table, name))
        return;
    *target = rl_check_duration(L, -1, name, sort);
    lua_pop(L, 1);
}

void rl_option_integer(lua_State *L, int table, const char *name, int64_t least, int64_t most, int64_t *target) {
    if (!rl_push_option(L, table, name))
        return;
    *target = rl_check_integer(L, -1, name, least, most);
    lua_pop(L, 1);
}

void rl_option_boolean(lua_State *L, int table, const char *name, bool *target) {
    if (!rl_push_option(L, table, name))
        return;
    *target = rl_check_boolean(L, -1, name);
    lua_pop(L, 1);
}

void rl_option_bytes(lua_State *L, int table, const char *name, char *target, size_t capacity, size_t *size) {
    if (!rl_push_option(L, table, name))
        return;
    rl_slice bytes = rl_check_string(L, -1, name, 0, capacity);
    memcpy(target, bytes.data, bytes.size);
    *size = bytes.size;
    lua_pop(L, 1);
}

void rl_option_text(lua_State *L, int table, const char *name, char *target, size_t capacity) {
    if (!rl_push_option(L, table, name))
        return;
    if (!rl_slice_copy(rl_check_string(L, -1, name, 1, capacity - 1), target, capacity))
        rl_raise(L, "%s must not hold a NUL byte", name);
    lua_pop(L, 1);
}

size_t rl_check_list(lua_State *L, int index, const char *name) {
    if (!lua_istable(L, index))
        wrong_type(L, index, name, "a list");
    size_t length = rl_rawlen(L, index), entries = 0;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
        entries++;
    if (entries != length)
        rl_raise(L, "%s must be a list with no holes or named fields", name);
    return length;
}
