/* URLs, and Azure's connection strings. The text is split into an address and settings before anything is read, since
 * a password may stand in either and hold any character. No message quotes the text. */
#include "protocol/config.h"

#include <sys/un.h>

#define AZURE_TLS_PORT 6380
#define INSECURE "#insecure" /* as redis-rs ends a URL */

static bool mentions(rl_slice text, const char *word) {
    size_t size = strlen(word);
    for (size_t at = 0; at + size <= text.size; at++)
        if (rl_slice_is_nocase((rl_slice){text.data + at, size}, word))
            return true;
    return false;
}

/* Takes everything up to the last "@", so that a password needs no escape for one. */
static rl_slice cut_credentials(rl_slice *rest) {
    const char *end = rest->size ? memrchr(rest->data, '@', rest->size) : NULL;
    rl_slice credentials = {rest->data, end ? (size_t)(end - rest->data) : 0};
    if (end)
        *rest = rl_slice_from(*rest, credentials.size + 1);
    return credentials;
}

static bool is_address(rl_slice text) {
    rl_endpoint endpoint;
    rl_error ignored;
    cut_credentials(&text);
    return rl_slice_starts(text, "/") || rl_endpoint_parse(&endpoint, rl_slice_cut(&text, '/'), 1, &ignored);
}

static bool begins_setting(rl_slice text) {
    text = rl_slice_trim(text);
    size_t at = 0;
    while (at < text.size && (((text.data[at] | 32) >= 'a' && (text.data[at] | 32) <= 'z') || text.data[at] == '_'))
        at++;
    return at > 0 && at < text.size && text.data[at] == '=';
}

/* The position of the "?" or "," that begins the settings, or the size. One that an "@" follows may belong to a
 * password in front of the host. It does not if it could also begin a password among the settings. */
static size_t settings_position(rl_slice text) {
    for (size_t at = 0; at < text.size; at++) {
        if (!rl_is_one_of(text.data[at], "?,"))
            continue;
        bool query = text.data[at] == '?';
        rl_slice before = {text.data, at}, after = rl_slice_from(text, at + 1);
        bool past_credentials = !rl_slice_contains(after, "@");
        if (query && past_credentials)
            return at;
        if (begins_setting(after) &&
            (past_credentials || mentions(after, "password=") || (query && is_address(before))))
            return at;
    }
    return text.size;
}

static bool store(rl_slice text, bool escapes, const char *what, char *target, size_t capacity, size_t *size,
                  rl_error *error) {
    for (*size = 0; text.size; ++*size) {
        if (*size + 1 >= capacity)
            return rl_fail(error, RL_CONFIG, "the %s is longer than %zu bytes", what, capacity - 1);
        bool escaped = escapes && text.data[0] == '%';
        if (escaped && (text.size < 3 || rl_hex_value(text.data[1]) < 0 || rl_hex_value(text.data[2]) < 0))
            return rl_fail(error, RL_CONFIG, "the %s has a bad percent escape: write a %% itself as %%25", what);
        target[*size] = (char)(escaped ? rl_hex_value(text.data[1]) * 16 + rl_hex_value(text.data[2]) : text.data[0]);
        text = rl_slice_from(text, escaped ? 3 : 1);
    }
    target[*size] = 0;
    return true;
}

static bool set_username(rl_credentials *to, rl_slice text, bool escapes, rl_error *error) {
    return !text.size || store(text, escapes, "username", to->username, sizeof to->username, &to->username_size, error);
}

static bool set_password(rl_credentials *to, rl_slice text, bool escapes, rl_error *error) {
    return !text.size || store(text, escapes, "password", to->password, sizeof to->password, &to->password_size, error);
}

/* A lone word is the password. */
static bool take_credentials(rl_credentials *credentials, rl_slice *rest, rl_error *error) {
    rl_slice password = cut_credentials(rest), username = {0};
    if (rl_slice_contains(password, ":"))
        username = rl_slice_cut(&password, ':');
    return set_username(credentials, username, true, error) && set_password(credentials, password, true, error);
}

static bool set_db(rl_config *config, rl_slice text, rl_error *error) {
    int64_t db = 0;
    if (!rl_slice_number(text, &db) || db > INT32_MAX)
        return rl_fail(error, RL_CONFIG, "the database is not a whole number");
    config->db = (int)db;
    return true;
}

/* Each client spells a name in its own way, so case and underscores do not count. `names` has spaces between them. */
static bool is_among(rl_slice name, const char *names) {
    char plain[32];
    size_t size = 0;
    for (size_t at = 0; at < name.size && size < sizeof plain - 1; at++)
        if (name.data[at] != '_')
            plain[size++] = (char)(name.data[at] ? name.data[at] : '?');
    plain[size] = 0;
    for (rl_slice rest = rl_text(names); rest.size;)
        if (rl_slice_is_nocase(rl_slice_cut(&rest, ' '), plain))
            return true;
    return false;
}

/* What only tunes the client that the URL was written for. */
static bool is_tuning(rl_slice name) {
    return mentions(name, "timeout") ||
           is_among(name, "abortConnect allowAdmin clientName connectionName connectRetry connMaxIdleTime "
                          "connMaxLifetime decodeResponses enableOfflineQueue enableReadyCheck encoding family "
                          "healthCheckInterval keepAlive lazyConnect libraryName libraryVersion maxActiveConns "
                          "maxConnAge maxConnections maxIdleConns maxRetries maxRetriesPerRequest maxRetryBackoff "
                          "minIdleConns minRetryBackoff name persistent poolFifo poolSize protocol socketKeepalive "
                          "sslProtocols");
}

#define YES "true 1 yes"
#define NO "false 0 no"

static bool read_switch(rl_slice value, const char *on, const char *off, const char *what, bool *target,
                        rl_error *error) {
    *target = is_among(value, on);
    return *target || is_among(value, off) || rl_fail(error, RL_CONFIG, "%s has a value that is not understood", what);
}

/* A file turns TLS on, as it does among the options. */
static bool set_tls_file(rl_config *config, char *target, rl_slice path, bool escapes, rl_error *error) {
    size_t size;
    config->tls = true;
    return store(path, escapes, "TLS file's path", target, sizeof config->tls_options.ca_file, &size, error);
}

static bool set_tls(rl_config *config, rl_slice value, rl_error *error) {
    config->tls |= is_among(value, YES);
    return is_among(value, config->tls ? YES : NO) ||
           rl_fail(error, RL_CONFIG, "ssl must be True, or without rediss:// False");
}

static bool read_setting(rl_config *config, rl_slice name, rl_slice value, bool query, rl_error *error) {
    rl_tls_options *tls = &config->tls_options;
    if (is_among(name, "password pass"))
        return set_password(&config->credentials, value, query, error);
    if (is_among(name, "username user"))
        return set_username(&config->credentials, value, query, error);
    if (is_among(name, "db database defaultDatabase virtualHost"))
        return set_db(config, value, error);
    if (is_among(name, "ssl tls"))
        return set_tls(config, value, error);
    if (is_among(name, "sslHost"))
        return rl_slice_copy(value, tls->server_name, sizeof tls->server_name) ||
               rl_fail(error, RL_CONFIG, "sslHost is no host name");
    if (is_among(name, "sslCaCerts"))
        return set_tls_file(config, tls->ca_file, value, query, error);
    if (is_among(name, "sslCertfile"))
        return set_tls_file(config, tls->cert_file, value, query, error);
    if (is_among(name, "sslKeyfile"))
        return set_tls_file(config, tls->key_file, value, query, error);
    if (is_among(name, "sslCertReqs"))
        return read_switch(value, "required optional certRequired certOptional", "none certNone", "ssl_cert_reqs",
                           &tls->verify, error);
    if (is_among(name, "skipVerify"))
        return read_switch(value, NO, YES, "skip_verify", &tls->verify, error);
    if (is_among(name, "sslCheckHostname"))
        return read_switch(value, NO, YES, "ssl_check_hostname", &tls->any_name, error);
    if (is_among(name, "verifyPeer")) {
        tls->any_name = is_among(value, "ca");
        return read_switch(value, "full ca", "none", "verifyPeer", &tls->verify, error);
    }
    if ((is_tuning(name) && value.size) || name.size + value.size == 0)
        return true;
    return rl_fail(error, RL_CONFIG,
                   query ? "the query holds a setting that is not understood: pass it as an option, and in a password "
                           "write ? as %%3F and & as %%26"
                         : "a setting after the address is not understood; give a password that holds a comma as the "
                           "password option");
}

static bool read_settings(rl_config *config, rl_slice settings, rl_error *error) {
    bool query = rl_slice_starts(settings, "?");
    rl_slice_cut(&settings, query ? '?' : ',');
    while (settings.size) {
        rl_slice value = rl_slice_cut(&settings, query ? '&' : ','), name = rl_slice_trim(rl_slice_cut(&value, '='));
        if (!read_setting(config, name, query ? value : rl_slice_trim(value), query, error))
            return false;
    }
    return true;
}

static bool read_socket(rl_config *config, rl_slice rest, rl_error *error) {
    if (!rl_slice_starts(rest, "/") && !take_credentials(&config->credentials, &rest, error))
        return false;
    rl_endpoint *seed = &config->seeds[0];
    size_t size = 0;
    seed->port = 0;
    if (!store(rest, true, "socket path", seed->host, sizeof(struct sockaddr_un){0}.sun_path, &size, error))
        return false;
    return (seed->host[0] == '/' && strlen(seed->host) == size) ||
           rl_fail(error, RL_CONFIG, "the socket path must be absolute, as in unix:///run/redis.sock");
}

static bool read_network(rl_config *config, rl_slice rest, int default_port, rl_error *error) {
    if (mentions(rest, ",redis://") || mentions(rest, ",rediss://"))
        return rl_fail_several(error);
    if (!take_credentials(&config->credentials, &rest, error) ||
        !rl_endpoint_parse(&config->seeds[0], rl_slice_cut(&rest, '/'), default_port, error))
        return false;
    while (rest.size && rest.data[rest.size - 1] == '/')
        rest.size--;
    return rest.size == 0 || set_db(config, rest, error);
}

typedef enum scheme { NO_SCHEME, TCP, TLS, SOCKET, UNKNOWN_SCHEME } scheme;

static scheme take_scheme(rl_slice *url) {
    rl_slice rest = *url, name = rl_slice_cut(&rest, ':');
    bool slashes = rl_slice_starts(rest, "//");
    if (rl_slice_starts(*url, "/"))
        return SOCKET;
    if (is_among(name, "unix redis+unix redis+socket redis-socket") && rl_slice_starts(rest, "/")) {
        *url = rl_slice_from(rest, slashes ? 2 : 0);
        return SOCKET;
    }
    if (!slashes)
        return NO_SCHEME;
    *url = rl_slice_from(rest, 2);
    if (is_among(name, "rediss valkeys redis+ssl redis+tls tls"))
        return TLS;
    return is_among(name, "redis valkey tcp") ? TCP : UNKNOWN_SCHEME;
}

static bool read_url(rl_config *config, rl_slice url, rl_error *error) {
    if (url.size == 0)
        return rl_fail(error, RL_CONFIG, "it is empty");
    scheme kind = take_scheme(&url);
    if (kind == UNKNOWN_SCHEME)
        return rl_fail(error, RL_CONFIG, "the scheme must be redis://, rediss:// or unix://");
    config->tls = kind == TLS;
    size_t fragment = strlen(INSECURE);
    if (kind == TLS && url.size > fragment && rl_slice_is(rl_slice_from(url, url.size - fragment), INSECURE)) {
        url.size -= fragment;
        config->tls_options.verify = false;
    }
    rl_slice address = {url.data, settings_position(url)};
    if (mentions(address, "password=") || mentions(address, " -a "))
        return rl_fail(error, RL_CONFIG,
                       "the password is out of place: write redis://:password@host, redis://host?password=... or "
                       "host,password=...");
    rl_slice settings = rl_slice_from(url, address.size);
    int default_port = kind == NO_SCHEME && mentions(settings, "ssl=true") ? AZURE_TLS_PORT : RL_REDIS_PORT;
    return (kind == SOCKET ? read_socket(config, address, error)
                           : read_network(config, address, default_port, error)) &&
           read_settings(config, settings, error);
}

bool rl_config_parse_url(rl_config *config, rl_slice url, rl_error *error) {
    config->seed_count = 1;
    return read_url(config, rl_slice_trim(url), error) ||
           rl_fail(error, RL_CONFIG, "bad Redis URL: %s", error->message);
}
