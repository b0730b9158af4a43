/* The client userdata. */
#include "binding/commands.h"
#include "binding/nginx.h"
#include "binding/settings.h"
#include "client/configure.h"
#include "client/presence_check.h"
#include "redis/address.h"
#include "redis/cluster.h"
#include "redis/sentinel.h"

#include <math.h>

/* After the request that made it, and after a timer that it was passed to. One that is used beyond that is shared. */
#define RESTS_OF_A_HANDLERS_CLIENT 2

static const rl_discovery *const discoveries[] = {[RL_STANDALONE] = &rl_address_discovery,
                                                  [RL_SENTINEL] = &rl_sentinel_discovery,
                                                  [RL_CLUSTER] = &rl_cluster_discovery};

static int make_client(lua_State *L, bool on_cluster) {
    rl_call call = rl_call_open(L);
    rl_settings settings;
    rl_error error;
    rl_check_last(L, 1);
    if (!rl_read_settings(L, 1, &settings, &error))
        return rl_push_error(L, &error);
    if (on_cluster)
        settings.config.topology = RL_CLUSTER;
    settings.config.discovery = discoveries[settings.config.topology];
    rl_client_set *set = &rl_state_of(L)->set;
    rl_client **box = rl_box_new(L, RL_TYPE_CLIENT, sizeof(rl_client *));
    rl_mutex_lock();
    *box = rl_client_new(set, &settings);
    if (*box && call.request && call.mode == RL_YIELDS) {
        (*box)->rests_left = RESTS_OF_A_HANDLERS_CLIENT;
        rl_scope_keep_connected(call.scope, *box);
    }
    rl_mutex_unlock();
    if (!*box)
        rl_raise(L, "out of memory");
    return 1;
}

static int client_new(lua_State *L) {
    return make_client(L, false);
}

/* For the command, whose URL may turn out to be a cluster's node. */
static int client_new_on_cluster(lua_State *L) {
    return make_client(L, true);
}

static int client_id(lua_State *L) {
    rl_client *client = rl_self(L, RL_TYPE_CLIENT);
    rl_error error;
    rl_check_last(L, 1);
    rl_mutex_lock();
    bool known = rl_client_identify(client, &error);
    rl_mutex_unlock();
    if (!known)
        return rl_push_error(L, &error);
    lua_pushlstring(L, client->uuid, RL_UUID_SIZE);
    return 1;
}

static int client_call(lua_State *L) {
    rl_call call = rl_call_open(L);
    return rl_run_command(&call, rl_self(L, RL_TYPE_CLIENT), (rl_command){0});
}

static int client_script(lua_State *L) {
    return rl_make_script(L, rl_self(L, RL_TYPE_CLIENT), NULL);
}

static int client_configure(lua_State *L) {
    rl_call call = rl_call_open(L);
    rl_client *client = rl_self(L, RL_TYPE_CLIENT);
    rl_error error;
    rl_check_last(L, 2);
    rl_mutex_lock();
    rl_config before = client->settings.config;
    rl_mutex_unlock();
    rl_config after = before;
    if (!rl_read_new_credentials(L, 2, &after, &error))
        return rl_push_error(L, &error);
    if (rl_call_refused(&call, client))
        return RL_REFUSED;
    rl_call_begin(&call, rl_push_true);
    return rl_call_end(&call, rl_configure_start(client, &before, &after));
}

static int client_close(lua_State *L) {
    rl_call call = rl_call_open(L);
    rl_client *client = rl_self(L, RL_TYPE_CLIENT);
    rl_call_begin(&call, rl_push_true);
    return rl_call_end(&call, rl_client_close_start(client));
}

static void push_histogram(lua_State *L, const rl_histogram *histogram) {
    uint64_t count = 0;
    lua_newtable(L);
    lua_createtable(L, RL_BUCKETS, 0);
    for (int at = 0; at < RL_BUCKETS; at++) {
        lua_newtable(L);
        rl_set_number(L, "le", rl_bucket_bounds[at] == RL_NEVER ? INFINITY : rl_seconds(rl_bucket_bounds[at]));
        rl_set_integer(L, "count", (int64_t)(count += histogram->buckets[at]));
        lua_rawseti(L, -2, at + 1);
    }
    lua_setfield(L, -2, "buckets");
    rl_set_integer(L, "count", (int64_t)count);
    rl_set_number(L, "sum", rl_seconds(histogram->sum));
}

static int client_stats(lua_State *L) {
    rl_call call = rl_call_open(L);
    const rl_client *client = rl_self(L, RL_TYPE_CLIENT);
    rl_mutex_lock();
    rl_stats stats = client->stats;
    uint64_t pending = client->pending, reconnects = client->router.reconnects, degraded = client->router.degraded;
    int missing_replicas = rl_router_missing_replicas(&client->router);
    rl_mutex_unlock();

    bool polls = call.site->phase[0] && !rl_nginx_wakes_by_event(call.state);
    lua_newtable(L);
    rl_set_text(L, "host", rl_text(call.site->host));
    rl_set_text(L, "wakeups", rl_text(polls ? "polling" : "event"));
    rl_set_integer(L, "pending", (int64_t)pending);
    rl_set_integer(L, "holds", (int64_t)stats.holds);
    rl_set_integer(L, "grants", (int64_t)stats.grants);
    rl_set_integer(L, "refusals", (int64_t)stats.refusals);
    rl_set_integer(L, "losses", (int64_t)stats.losses);
    rl_set_integer(L, "renewals", (int64_t)stats.renewals);
    rl_set_integer(L, "reconnects", (int64_t)reconnects);
    rl_set_integer(L, "missing_replicas", missing_replicas);
    rl_set_integer(L, "degraded", (int64_t)degraded);
    lua_newtable(L);
    for (rl_code code = RL_OK; code < RL_CODE_COUNT; code++)
        if (stats.errors[code])
            rl_set_integer(L, rl_code_name(code), (int64_t)stats.errors[code]);
    lua_setfield(L, -2, "errors");
    push_histogram(L, &stats.wait_time);
    lua_setfield(L, -2, "wait_time");
    push_histogram(L, &stats.hold_time);
    lua_setfield(L, -2, "hold_time");
    return 1;
}

typedef struct primary_facts {
    rl_label label;
    int announced_replicas;
} primary_facts;

/* The primary at this position among those known, or NULL. Nodes last as long as the router stays open. */
static rl_node *primary_at(rl_client *client, int64_t position, primary_facts *facts) {
    rl_node *found = NULL;
    rl_mutex_lock();
    if (client->router.open) {
        RL_EACH(at, &client->router.nodes) {
            rl_node *node = RL_CONTAINER(at, rl_node, in_router);
            if (node->serves && --position == 0)
                *facts = (primary_facts){rl_endpoint_label(&(found = node)->endpoint), node->replicas.announced};
        }
    }
    rl_mutex_unlock();
    return found;
}

/* For check.lua: the primaries known so far, and the settings that it judges. */
static int describe_setup(lua_State *L) {
    rl_client *client = rl_self(L, RL_TYPE_CLIENT);
    primary_facts facts;
    lua_newtable(L);
    lua_newtable(L);
    for (int at = 1; primary_at(client, at, &facts); at++) {
        lua_pushstring(L, facts.label.text);
        lua_rawseti(L, -3, at);
        lua_pushinteger(L, facts.announced_replicas);
        lua_rawseti(L, -2, at);
    }
    lua_setfield(L, -2, "announced");
    rl_set_integer(L, "replicas", client->settings.config.replicas);
    rl_set_text(L, "confirm", rl_text(client->settings.config.confirm_all ? "all" : "grants"));
    rl_set_number(L, "takeover", rl_seconds(client->settings.options.takeover));
    rl_set_text(L, "prefix", (rl_slice){client->settings.prefix, client->settings.prefix_size});
    return 1;
}

/* Takes the position off the stack. */
static rl_node *take_primary(const rl_call *call, rl_client *client) {
    primary_facts facts;
    rl_mutex_lock();
    rl_scope_keep_connected(call->request ? call->scope : NULL, client);
    rl_mutex_unlock();
    rl_node *node = primary_at(client, rl_check_integer(call->L, 2, "position", 1, RL_MAX_COUNT), &facts);
    lua_remove(call->L, 2);
    return node;
}

/* call_on(client, position, command, ...) */
static int call_on(lua_State *L) {
    rl_call call = rl_call_open(L);
    rl_client *client = rl_self(L, RL_TYPE_CLIENT);
    return rl_run_command(&call, client, (rl_command){.node = take_primary(&call, client), .probes = true});
}

/* check_presence(client, position) */
static int check_presence(lua_State *L) {
    rl_call call = rl_call_open(L);
    rl_client *client = rl_self(L, RL_TYPE_CLIENT);
    rl_node *node = take_primary(&call, client);
    if (rl_call_refused(&call, client))
        return RL_REFUSED;
    rl_call_begin(&call, rl_push_true);
    return rl_call_end(&call, rl_presence_check_start(client, node));
}

static int client_collect(lua_State *L) {
    rl_client *client = rl_box_empty(L);
    rl_mutex_lock();
    if (client)
        rl_client_unref(client);
    rl_mutex_unlock();
    return 0;
}

static int client_describe(lua_State *L) {
    const rl_client *client = rl_self(L, RL_TYPE_CLIENT);
    rl_mutex_lock();
    bool open = client->state == RL_CLIENT_OPEN;
    rl_mutex_unlock();
    rl_label label = rl_config_label(&client->settings.config);
    lua_pushfstring(L, "redlatch client of %s%s", label.text, open ? "" : " (closed)");
    return 1;
}

const rl_function rl_client_functions[] = {
    {"new", client_new},  {"new_on_cluster", client_new_on_cluster}, {"describe_setup", describe_setup},
    {"call_on", call_on}, {"check_presence", check_presence},        {0}};

const rl_type_info rl_client_type = {
    .type = RL_TYPE_CLIENT,
    .methods = (const rl_function[]){{"id", client_id}, {"script", client_script}, {0}},
    .starters = (const rl_function[]){{"call", client_call},
                                      {"close", client_close},
                                      {"configure", client_configure},
                                      {"stats", client_stats},
                                      {0}},
    .collect = client_collect,
    .describe = client_describe,
};
