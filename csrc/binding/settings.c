#include "binding/settings.h"

#include "binding/owner.h"

#define DEFAULT_URL "redis://127.0.0.1:6379"
#define MAX_URL 16384

/* An empty one is absent: it comes from a variable that is not set. */
static void read_credential(lua_State *L, int table, const char *name, char *target, size_t capacity, size_t *size) {
    if (!rl_push_option(L, table, name))
        return;
    rl_slice given = rl_check_string(L, -1, name, 0, capacity);
    if (given.size)
        memcpy(target, given.data, *size = given.size);
    lua_pop(L, 1);
}

static void read_credentials(lua_State *L, int table, rl_credentials *to) {
    read_credential(L, table, "username", to->username, sizeof to->username, &to->username_size);
    read_credential(L, table, "password", to->password, sizeof to->password, &to->password_size);
}

/* For a name or a path, which ends in a newline if it was read from a file. */
static void read_name(lua_State *L, int table, const char *name, char *target, size_t capacity) {
    rl_option_text(L, table, name, target, capacity);
    rl_slice text = rl_slice_trim(rl_text(target));
    memmove(target, text.data, text.size);
    target[text.size] = 0;
}

static bool read_seeds(lua_State *L, int table, const char *name, int port, rl_config *config, rl_error *error) {
    size_t count = rl_rawlen(L, table);
    if (count < 1 || count > RL_MAX_SEEDS)
        rl_raise(L, "%s must list 1 to %d \"host:port\" addresses, got %zu", name, RL_MAX_SEEDS, count);
    for (size_t at = 0; at < count; at++) {
        lua_rawgeti(L, table, (int)at + 1);
        rl_slice address = rl_check_string(L, -1, "an address", 0, MAX_URL);
        if (rl_slice_contains(address, "://"))
            return rl_fail(error, RL_CONFIG,
                           "%s address %zu must be host:port, not a URL; credentials and tls are options", name,
                           at + 1);
        if (!rl_endpoint_parse(&config->seeds[config->seed_count++], address, port, error))
            return rl_fail(error, RL_CONFIG, "bad %s address %zu: %s", name, at + 1, error->message);
        lua_pop(L, 1);
    }
    return true;
}

static bool read_sentinel(lua_State *L, int table, rl_config *config, rl_error *error) {
    rl_check_options(L, table, "sentinel", "master username password ...", "");
    config->topology = RL_SENTINEL;
    read_name(L, table, "master", config->master, sizeof config->master);
    if (!config->master[0])
        rl_raise(L, "sentinel needs master = \"name\"");
    read_credentials(L, table, &config->sentinel_credentials);
    return read_seeds(L, table, "sentinel", RL_SENTINEL_PORT, config, error);
}

static bool read_servers(lua_State *L, int table, rl_config *config, rl_error *error) {
    bool url = rl_push_option(L, table, "url"), sentinel = rl_push_option(L, table, "sentinel"),
         cluster = rl_push_option(L, table, "cluster");
    if (url + sentinel + cluster > 1)
        rl_raise(L, "give only one of url, sentinel and cluster");
    if (sentinel)
        return read_sentinel(L, lua_gettop(L), config, error);
    if (!cluster)
        return rl_config_parse_url(config, url ? rl_check_string(L, -1, "url", 0, MAX_URL) : rl_text(DEFAULT_URL),
                                   error);
    config->topology = RL_CLUSTER;
    rl_check_list(L, lua_gettop(L), "cluster");
    return read_seeds(L, lua_gettop(L), "cluster", RL_REDIS_PORT, config, error);
}

static bool read_tls(lua_State *L, int options, rl_config *config, rl_error *error) {
    rl_tls_options *tls = &config->tls_options;
    if (!rl_push_option(L, options, "tls"))
        return true;
    int table = lua_gettop(L);
    if (!lua_toboolean(L, table))
        return !config->tls || rl_fail(error, RL_CONFIG, "the URL asks for TLS, but tls is false");
    config->tls = true;
    if (lua_isboolean(L, table))
        return true;
    rl_check_options(L, table, "tls", "ca_file cert_file key_file server_name verify", "");
    read_name(L, table, "ca_file", tls->ca_file, sizeof tls->ca_file);
    read_name(L, table, "cert_file", tls->cert_file, sizeof tls->cert_file);
    read_name(L, table, "key_file", tls->key_file, sizeof tls->key_file);
    read_name(L, table, "server_name", tls->server_name, sizeof tls->server_name);
    rl_option_boolean(L, table, "verify", &tls->verify);
    if (tls->key_file[0] && !tls->cert_file[0])
        rl_raise(L, "tls.key_file needs tls.cert_file");
    return true;
}

static bool read_address_map(lua_State *L, int options, rl_config *config, rl_error *error) {
    if (!rl_push_option(L, options, "address_map"))
        return true;
    int map = lua_gettop(L);
    if (!lua_istable(L, map))
        rl_raise(L, "address_map must be a table, got %s", luaL_typename(L, map));
    for (lua_pushnil(L); lua_next(L, map); lua_pop(L, 1)) {
        rl_endpoint announced, reachable;
        rl_slice key = rl_check_string(L, -2, "each key of address_map, an announced \"host:port\",", 0, MAX_URL);
        if (rl_is_absent(L, -1))
            continue;
        rl_slice value = rl_check_string(L, -1, "each value of address_map", 0, MAX_URL);
        if (rl_slice_contains(key, "://") || rl_slice_contains(value, "://"))
            return rl_fail(error, RL_CONFIG, "address_map takes host:port, not URLs");
        if (!rl_endpoint_parse(&announced, key, RL_REDIS_PORT, error))
            return rl_fail(error, RL_CONFIG, "bad key in address_map: %s", error->message);
        if (!rl_endpoint_parse(&reachable, value, RL_REDIS_PORT, error))
            return rl_fail(error, RL_CONFIG, "bad address for %s in address_map: %s",
                           rl_endpoint_label(&announced).text, error->message);
        if (!rl_config_map_address(config, &announced, &reachable))
            rl_raise(L, "address_map must hold at most %d bytes of addresses", RL_MAX_ADDRESS_MAP);
    }
    return true;
}

static bool prepare_tls(const rl_config *config, rl_error *error) {
    if (!config->tls)
        return true;
    if (!rl_tls_files_prepare(error))
        return false;
    rl_process_close_before_tls();
    return true;
}

bool rl_read_new_credentials(lua_State *L, int table, rl_config *config, rl_error *error) {
    if (!rl_check_options(L, table, "options", "username password tls sentinel", ""))
        rl_raise(L, "options must be a table of username, password, tls or sentinel");
    read_credentials(L, table, &config->credentials);
    if (rl_push_option(L, table, "sentinel")) {
        if (config->topology != RL_SENTINEL)
            rl_raise(L, "sentinel is given, but this client uses no sentinels");
        rl_check_options(L, lua_gettop(L), "sentinel", "username password", "");
        read_credentials(L, lua_gettop(L), &config->sentinel_credentials);
    }
    return read_tls(L, table, config, error) && prepare_tls(config, error);
}

static void read_replicas(lua_State *L, int table, rl_config *config) {
    if (!rl_push_option(L, table, "replicas"))
        return;
    rl_slice word = lua_type(L, -1) == LUA_TSTRING ? rl_slice_trim(rl_to_slice(L, -1)) : rl_text("0");
    if (!rl_slice_is(word, "auto") && !(word.size && rl_is_one_of(word.data[0], "0123456789")))
        rl_raise(L, "replicas must be \"auto\" or a whole number");
    if (!rl_slice_is(word, "auto"))
        config->replicas = (int)rl_check_integer(L, -1, "replicas", 0, 1000);
    lua_pop(L, 1);
}

static void read_confirm(lua_State *L, int table, rl_config *config) {
    if (!rl_push_option(L, table, "confirm"))
        return;
    int choice = lua_type(L, -1) == LUA_TSTRING ? rl_word_position(rl_to_slice(L, -1), "grants all") : 0;
    if (!choice)
        rl_raise(L, "confirm must be \"grants\" or \"all\"");
    config->confirm_all = choice == 2;
    if (config->confirm_all && !config->replicas)
        rl_raise(L, "confirm = \"all\" needs replicas to confirm, but replicas is 0");
    lua_pop(L, 1);
}

/* Redis takes only visible ASCII. */
static void name_connections(rl_settings *settings) {
    _Static_assert(sizeof settings->config.name > RL_MAX_LABEL, "a label must fit");
    for (size_t at = 0; at < settings->label_size; at++) {
        char letter = settings->label[at];
        settings->config.name[at] = (char)(letter >= '!' && letter <= '~' ? letter : '_');
    }
}

static bool read_table(lua_State *L, int table, rl_settings *settings, rl_error *error) {
    rl_config *config = &settings->config;
    rl_check_options(L, table, "options",
                     "url sentinel cluster username password db tls io_timeout replicas max_pending prefix "
                     "address_map fail_fast label confirm allow_eviction observe",
                     RL_OPTION_NAMES);
    if (!read_servers(L, table, config, error))
        return false;
    int64_t db = config->db, max_pending = (int64_t)settings->max_pending;
    read_credentials(L, table, &config->credentials);
    rl_read_options(L, table, NULL, &settings->options);
    rl_check_takeover(L, &settings->options, &settings->options);
    rl_option_integer(L, table, "db", 0, RL_MAX_COUNT, &db);
    read_replicas(L, table, config);
    rl_option_integer(L, table, "max_pending", 1, RL_MAX_COUNT, &max_pending);
    rl_option_duration(L, table, "io_timeout", RL_DURATION_IO_TIMEOUT, &config->io_timeout);
    rl_option_bytes(L, table, "prefix", settings->prefix, sizeof settings->prefix, &settings->prefix_size);
    rl_option_bytes(L, table, "label", settings->label, sizeof settings->label, &settings->label_size);
    rl_option_boolean(L, table, "fail_fast", &config->fail_fast);
    rl_option_boolean(L, table, "allow_eviction", &config->allow_eviction);
    name_connections(settings);
    config->db = (int)db;
    _Static_assert(sizeof config->prefix >= RL_MAX_PREFIX, "a prefix must fit");
    memcpy(config->prefix, settings->prefix, config->prefix_size = settings->prefix_size);
    read_confirm(L, table, config);
    settings->max_pending = (size_t)max_pending;
    if (config->topology == RL_CLUSTER && db != 0)
        return rl_fail(error, RL_CONFIG, "a cluster has only db 0: use prefix to keep names apart");
    return read_address_map(L, table, config, error) && read_tls(L, table, config, error);
}

bool rl_read_settings(lua_State *L, int index, rl_settings *settings, rl_error *error) {
    *settings = (rl_settings){.options = RL_DEFAULT_OPTIONS,
                              .max_pending = 100000,
                              .config = {.io_timeout = 3 * RL_SECOND,
                                         .replicas = RL_AUTO_REPLICAS,
                                         .confirm_all = true,
                                         .tls_options.verify = true}};
    bool usable;
    if (lua_istable(L, index))
        usable = read_table(L, index, settings, error);
    else if (rl_is_absent(L, index))
        usable = rl_config_parse_url(&settings->config, rl_text(DEFAULT_URL), error);
    else if (lua_type(L, index) == LUA_TSTRING)
        usable = rl_config_parse_url(&settings->config, rl_check_string(L, index, "url", 0, MAX_URL), error);
    else
        rl_raise(L, "the argument must be a url or a table of options, got %s", luaL_typename(L, index));
    return usable && prepare_tls(&settings->config, error);
}
