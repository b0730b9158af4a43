#include "binding/handles.h"

#include "binding/owner.h"
#include "binding/parameters.h"

#include <stdio.h>

typedef struct choices {
    rl_options options;
    rl_value settings[RL_MAX_VALUES];
} choices;

static void read_choices(lua_State *L, int index, const rl_kind *kind, choices *chosen) {
    chosen->options = RL_NO_OPTIONS;
    int table = rl_read_parameters(L, index, kind->settings, kind->interface->options, chosen->settings);
    if (table)
        rl_read_options(L, table, NULL, &chosen->options);
    const char *objection = kind->objection ? kind->objection(chosen->settings) : NULL;
    if (objection)
        rl_raise(L, "%s", objection);
}

static int make(lua_State *L, rl_client *client, const rl_kind *kind, rl_slice name, const choices *chosen) {
    rl_handle **box = rl_box_new(L, rl_type_of(kind->interface), sizeof(rl_handle *));
    rl_mutex_lock();
    *box = rl_handle_new(client, kind, name, &chosen->options, 0);
    for (size_t slot = 0; *box && slot < RL_MAX_SETTINGS; slot++)
        (*box)->settings[slot] = chosen->settings[slot].number;
    rl_mutex_unlock();
    if (!*box)
        rl_raise(L, "out of memory");
    return 1;
}

int rl_make_handle(lua_State *L) {
    const rl_kind *kind = rl_declared_by(L)->kind;
    rl_client *client = rl_self(L, RL_TYPE_CLIENT);
    rl_slice name = rl_check_string(L, 2, "name", 1, RL_MAX_NAME);
    choices chosen;
    read_choices(L, 3, kind, &chosen);
    rl_check_takeover(L, &chosen.options, &client->settings.options);
    return make(L, client, kind->variant ? kind->variant(chosen.settings) : kind, name, &chosen);
}

int rl_make_side(lua_State *L) {
    const rl_kind *kind = rl_declared_by(L)->method->makes;
    const rl_handle *whole = rl_self(L, rl_declared_by(L)->type);
    rl_client *client = rl_handle_client(whole);
    choices chosen;
    read_choices(L, 2, kind, &chosen);
    rl_check_takeover(L, &chosen.options, &whole->options);
    chosen.options = rl_options_over(chosen.options, &whole->options);
    return make(L, client, kind, rl_slice_from(whole->name->entry.key, client->settings.prefix_size), &chosen);
}

/* Both read the value on top of the stack. */
static rl_handle *check_member(lua_State *L, const rl_kind *kind, size_t position) {
    const char *name = kind->members->name;
    rl_handle **member = rl_box_test(L, lua_gettop(L), rl_type_of(kind->members));
    if (!member || !*member)
        rl_raise(L, "member %zu of %ss must be a %s%s, got %s", position, name, name,
                 kind->is_lock ? " (of an rwlock, its reader or writer)" : "", luaL_typename(L, -1));
    return *member;
}

static rl_handle *check_pair(lua_State *L, const rl_kind *kind, size_t position, rl_value *setting) {
    const char *name = kind->members->name;
    rl_parameter parameter = *kind->member_setting;
    int pair = lua_gettop(L);
    const char *title = lua_pushfstring(L, "member %d of %ss", (int)position, name);
    if (!lua_istable(L, pair) || rl_check_list(L, pair, title) > 2)
        rl_raise(L, "%s must be a pair, { %s, %s }", title, name, parameter.name);
    parameter.name = lua_pushfstring(L, "the %s of %s", parameter.name, title);
    *setting = (rl_value){.number = parameter.fallback};
    lua_rawgeti(L, pair, 2);
    if (!rl_is_absent(L, -1))
        rl_read_value(L, lua_gettop(L), &parameter, setting);
    lua_rawgeti(L, pair, 1);
    return check_member(L, kind, position);
}

int rl_make_group(lua_State *L) {
    const rl_kind *kind = rl_declared_by(L)->kind;
    rl_handle *members[RL_MAX_MEMBERS];
    rl_value settings[RL_MAX_MEMBERS] = {0};
    char title[32];
    (void)snprintf(title, sizeof title, "%ss", kind->members->name);
    size_t count = rl_check_list(L, 1, title);
    if (count < 1 || count > RL_MAX_MEMBERS)
        rl_raise(L, "%s must list 1 to %d members, got %s", title, RL_MAX_MEMBERS, count ? "more" : "an empty list");
    choices chosen;
    read_choices(L, 2, kind, &chosen);
    for (size_t at = 0; at < count; at++) { /* the stack keeps the settings' texts */
        luaL_checkstack(L, LUA_MINSTACK, NULL);
        lua_rawgeti(L, 1, (int)at + 1);
        members[at] = kind->member_setting ? check_pair(L, kind, at + 1, &settings[at]) : check_member(L, kind, at + 1);
    }
    rl_handle **box = rl_box_new(L, rl_type_of(kind->interface), sizeof(rl_handle *));
    rl_error error;
    rl_mutex_lock();
    if ((*box = kind->combine(kind, members, count, &error)))
        (*box)->options = chosen.options;
    for (size_t at = 0; *box && kind->member_setting && at < count; at++) {
        rl_handle *member = rl_handle_given_member(*box, at);
        member->settings[kind->member_setting->slot] = settings[at].number;
        member->setting_ambiguous = settings[at].ambiguous;
        if (settings[at].text.size)
            rl_buffer_append(&member->setting_text, settings[at].text);
        if (member->setting_text.failed) {
            rl_fail_memory(&error);
            rl_handle_unref(*box);
            *box = NULL;
        }
    }
    rl_mutex_unlock();
    if (!*box)
        rl_raise(L, "%s", error.message);
    return 1;
}

int rl_handle_key(lua_State *L) {
    const rl_handle *handle = rl_self(L, rl_declared_by(L)->type);
    rl_spelling space;
    rl_check_last(L, 1);
    rl_mutex_lock();
    rl_slice key = rl_key_spell(rl_declared_by(L)->method->key, handle->name, rl_text(""), &space);
    rl_mutex_unlock();
    rl_push_slice(L, key);
    return 1;
}

int rl_handle_collect(lua_State *L) {
    rl_handle *handle = rl_box_empty(L);
    rl_mutex_lock();
    rl_handle_unref(handle);
    rl_mutex_unlock();
    return 0;
}

void rl_push_label(lua_State *L, const rl_handle *handle) {
    luaL_checkstack(L, 4, NULL);
    lua_pushfstring(L, "%s ", handle->kind->name);
    if (handle->count == 0) {
        rl_push_slice(L, handle->name->entry.key);
        lua_concat(L, 2);
    }
    for (size_t at = 0; at < handle->count; at++) {
        lua_pushstring(L, at ? ", " : "(");
        rl_push_label(L, handle->members[at]);
        lua_pushstring(L, at + 1 == handle->count ? ")" : "");
        lua_concat(L, 4);
    }
}

int rl_handle_describe(lua_State *L) {
    const rl_handle *handle = *(rl_handle **)lua_touserdata(L, 1);
    lua_pushstring(L, "redlatch ");
    if (handle)
        rl_push_label(L, handle);
    lua_concat(L, handle ? 2 : 1);
    return 1;
}
