#include "binding/parameters.h"

#include "hold/permits.h"

/* Past 2^53 a float stands for several integers, which would make one id of two. */
static rl_slice check_id(lua_State *L, int index, const rl_parameter *parameter) {
    if (lua_istable(L, index) && !parameter->named) { /* an order, as the methods return it */
        lua_getfield(L, index, "id");
        index = lua_gettop(L);
    }
    if (lua_type(L, index) != LUA_TNUMBER)
        return rl_check_string(L, index, parameter->name, (size_t)parameter->least, (size_t)parameter->most);
    int64_t most = rl_is_integer(L, index) ? INT64_MAX : RL_EXACT_IN_DOUBLE;
    int64_t least = rl_is_integer(L, index) ? INT64_MIN : -RL_EXACT_IN_DOUBLE;
    rl_push_slice(L, rl_decimal(&(rl_digits){0}, rl_check_integer(L, index, parameter->name, least, most)));
    return rl_to_slice(L, -1);
}

static char *append_escaped(char *end, rl_slice id) {
    for (size_t at = 0; at < id.size; at++) {
        unsigned char byte = (unsigned char)id.data[at];
        if (byte > ' ' && byte != 0x7f && byte != '%' && byte != ',') {
            *end++ = (char)byte;
            continue;
        }
        *end = '%';
        rl_hex_encode((rl_slice){id.data + at, 1}, end + 1);
        end += 3;
    }
    return end;
}

/* Leaves the text on the stack. */
static void check_ids(lua_State *L, int index, const rl_parameter *list, rl_value *value) {
    static const rl_parameter id = {"each name in the list", RL_ID, .least = 1, .most = RL_MAX_ID, .named = true};
    size_t count = rl_check_list(L, index, list->name);
    if (count < 1 || count > list->most_ids)
        rl_raise(L, "%s must list 1 to %u names, got %s", list->name, list->most_ids, count ? "more" : "an empty list");
    char *text = lua_newuserdata(L, count * (3 * RL_MAX_ID + 1)), *end = text;
    lua_createtable(L, 0, (int)count);
    int seen = lua_gettop(L);
    for (size_t at = 0; at < count; at++, *end++ = ',') {
        lua_rawgeti(L, index, (int)at + 1);
        rl_slice name = check_id(L, seen + 1, &id);
        lua_pushvalue(L, -1);
        lua_rawget(L, seen);
        if (!lua_isnil(L, -1))
            rl_raise(L, "%s has the name '%s' twice", list->name, name.data);
        end = append_escaped(end, name);
        lua_pop(L, 1);
        lua_pushboolean(L, true);
        lua_rawset(L, seen);
        lua_settop(L, seen);
    }
    lua_pop(L, 1);
    value->number = (int64_t)count;
    value->text = (rl_slice){text, (size_t)(end - text) - 1};
}

static rl_slice check_permits(lua_State *L, int index) {
    bool list = lua_istable(L, index);
    size_t count = list ? rl_check_list(L, index, "ids") : 1;
    if (count < 1 || count > RL_MAX_PERMITS)
        rl_raise(L, "ids must list 1 to %d permit ids, got %zu", RL_MAX_PERMITS, count);
    char *permits = lua_newuserdata(L, count * RL_PERMIT_SIZE);
    for (size_t at = 0; at < count; at++) {
        list ? (void)lua_rawgeti(L, index, (int)at + 1) : lua_pushvalue(L, index);
        rl_permit_parse(rl_check_string(L, -1, "a permit id", 0, RL_MAX_NAME), permits + at * RL_PERMIT_SIZE);
        lua_pop(L, 1);
    }
    return (rl_slice){permits, count * RL_PERMIT_SIZE};
}

static int check_word(lua_State *L, int index, const rl_parameter *parameter) {
    bool text = lua_type(L, index) == LUA_TSTRING;
    int position = text ? rl_word_position(rl_to_slice(L, index), parameter->words) : 0;
    if (!position)
        rl_raise(L, "%s must be %sone of these strings: %s; got %.40s", parameter->name,
                 parameter->type == RL_BOOLEAN ? "true or false, or " : "", parameter->words,
                 text ? lua_tostring(L, index) : luaL_typename(L, index));
    return position;
}

void rl_read_value(lua_State *L, int index, const rl_parameter *parameter, rl_value *value) {
    const char *name = parameter->name;
    value->given = true;
    value->is_false = parameter->or_false && lua_isboolean(L, index) && !lua_toboolean(L, index);
    if (value->is_false)
        return;
    switch (parameter->most_ids && lua_istable(L, index) ? RL_ID_LIST : parameter->type) {
    case RL_ID_LIST:
        check_ids(L, index, parameter, value);
        break;
    case RL_WHOLE_NUMBER:
        value->ambiguous = parameter->most_ids && lua_type(L, index) == LUA_TSTRING;
        value->number = rl_check_integer(L, index, name, parameter->least, parameter->most);
        break;
    case RL_SECONDS:
        value->number = rl_check_seconds(L, index, name, parameter->least, parameter->most);
        break;
    case RL_BOOLEAN:
        value->number = parameter->words && !lua_isboolean(L, index) ? 1 + check_word(L, index, parameter)
                                                                     : rl_check_boolean(L, index, name);
        break;
    case RL_NEGATED:
        value->number = !rl_check_boolean(L, index, name);
        break;
    case RL_WORD:
        value->number = check_word(L, index, parameter);
        value->text = rl_to_slice(L, index);
        break;
    case RL_BYTES:
        value->text = rl_check_string(L, index, name, (size_t)parameter->least, (size_t)parameter->most);
        break;
    case RL_ID:
        value->text = check_id(L, index, parameter);
        break;
    case RL_PERMIT_IDS:
        value->text = check_permits(L, index);
        break;
    }
}

static bool check_names(lua_State *L, int table, const rl_parameter *named, const char *others) {
    char names[256], *end = names;
    if (rl_is_absent(L, table))
        return false;
    for (; named->name; named++)
        end = stpcpy(stpcpy(end, end == names ? "" : " "), named->name);
    *end = '\0';
    return rl_check_options(L, table, "options", others, names);
}

/* Pushes the value of each named parameter, or nil. False if the table has a field that is none of them. */
static bool push_named(lua_State *L, int table, const rl_parameter *named) {
    int first = lua_gettop(L) + 1, count = 0;
    bool all_known = lua_istable(L, table);
    while (named[count].name)
        count++;
    lua_settop(L, first + count); /* the last nil begins the walk */
    for (bool walks = all_known; walks && lua_next(L, table);) {
        rl_slice key = lua_type(L, -2) == LUA_TSTRING ? rl_to_slice(L, -2) : rl_text("");
        int at = 0;
        while (at < count && !(key.data[0] == named[at].name[0] && rl_slice_is(key, named[at].name)))
            at++;
        all_known &= at < count;
        at < count ? lua_replace(L, first + at) : lua_pop(L, 1);
    }
    lua_settop(L, first + count - 1);
    return all_known;
}

int rl_read_parameters(lua_State *L, int index, const rl_parameter *parameters, const char *others, rl_value *values) {
    static const rl_parameter none = {0};
    const rl_parameter *parameter = parameters ? parameters : &none, *named = parameter;
    while (named->name && !named->named)
        named++;
    bool has_table = named->name || *others;
    int table = index + (int)(named - parameter), last = has_table ? table : table - 1;
    rl_check_last(L, last);
    lua_settop(L, last);
    luaL_checkstack(L, 2 * RL_MAX_VALUES + LUA_MINSTACK, NULL);
    has_table = has_table && (push_named(L, table, named) || check_names(L, table, named, others));

    for (size_t slot = 0; slot < RL_MAX_VALUES; slot++)
        values[slot] = (rl_value){.text = RL_LITERAL("")};
    for (; parameter->name; parameter++, index++) {
        int at = parameter->named ? index + 1 : index; /* the named ones lie past the table */
        values[parameter->slot].number = parameter->fallback;
        if (parameter->required || !rl_is_absent(L, at))
            rl_read_value(L, at, parameter, &values[parameter->slot]);
    }
    return has_table ? table : 0;
}

const rl_value *rl_values_keep(const rl_value *values, rl_buffer *buffer) {
    size_t size = RL_MAX_VALUES * sizeof *values;
    for (size_t slot = 0; slot < RL_MAX_VALUES; slot++)
        size += values[slot].text.size;
    rl_value *kept = (void *)rl_buffer_grow(buffer, size);
    if (!kept)
        return NULL;
    char *text = (char *)(kept + RL_MAX_VALUES);
    for (size_t slot = 0; slot < RL_MAX_VALUES; slot++) {
        kept[slot] = values[slot];
        kept[slot].text.data = memcpy(text, values[slot].text.data, values[slot].text.size);
        text += values[slot].text.size;
    }
    return kept;
}
