#include "redis/config.h"

#include <stdio.h>
#include <sys/un.h>

static bool is_one_of(char letter, const char *set) {
    return letter && strchr(set, letter);
}

static rl_slice trim(rl_slice text) {
    while (text.size && is_one_of(text.data[0], " \t\r\n"))
        text = rl_slice_from(text, 1);
    while (text.size && is_one_of(text.data[text.size - 1], " \t\r\n"))
        text.size--;
    return text;
}

static bool is_host(rl_slice host) {
    for (size_t at = 0; at < host.size; at++) {
        char letter = host.data[at];
        bool alphanumeric = (letter >= '0' && letter <= '9') || ((letter | 32) >= 'a' && (letter | 32) <= 'z');
        if (!alphanumeric && !is_one_of(letter, ".-_:%"))
            return false;
    }
    return host.size > 0;
}

bool rl_endpoint_set(rl_endpoint *endpoint, rl_slice host, int64_t port) {
    endpoint->port = (int)port;
    return port >= 1 && port <= 65535 && is_host(host) && rl_slice_copy(host, endpoint->host, sizeof endpoint->host);
}

bool rl_endpoint_parse(rl_endpoint *endpoint, rl_slice text, int default_port, rl_error *error) {
    rl_slice rest = trim(text), host;
    if (rl_slice_starts(rest, "[")) {
        if (!rl_slice_contains(rest, "]"))
            return rl_fail(error, RL_CONFIG, "the IPv6 host lacks its closing ]");
        host = rl_slice_from(rl_slice_cut(&rest, ']'), 1);
        if (rest.size && rl_slice_cut(&rest, ':').size)
            return rl_fail(error, RL_CONFIG, "only :port may follow an IPv6 host");
    } else {
        host = rl_slice_cut(&rest, ':');
        if (rl_slice_contains(rest, ":"))
            return rl_fail(error, RL_CONFIG, "there are too many colons: an IPv6 host goes in brackets, as [::1]:6379");
    }
    int64_t port = default_port;
    if (host.size == 0)
        return rl_fail(error, RL_CONFIG, "the host is missing");
    if ((rest.size && !rl_slice_number(rest, &port)) || port < 1 || port > 65535)
        return rl_fail(error, RL_CONFIG, "the port is not a number from 1 to 65535");
    return rl_endpoint_set(endpoint, host, port) ||
           rl_fail(error, RL_CONFIG,
                   "the host is too long, or holds a space, quote or other character that no host has");
}

static bool decode(rl_slice text, const char *what, char *target, size_t capacity, size_t *size, rl_error *error) {
    for (*size = 0; text.size; ++*size) {
        if (*size + 1 >= capacity)
            return rl_fail(error, RL_CONFIG, "the %s is longer than %zu bytes", what, capacity - 1);
        bool escaped = text.data[0] == '%';
        if (escaped && (text.size < 3 || rl_hex_value(text.data[1]) < 0 || rl_hex_value(text.data[2]) < 0))
            return rl_fail(error, RL_CONFIG, "the %s has a bad percent escape: write a %% itself as %%25", what);
        target[*size] = (char)(escaped ? rl_hex_value(text.data[1]) * 16 + rl_hex_value(text.data[2]) : text.data[0]);
        text = rl_slice_from(text, escaped ? 3 : 1);
    }
    target[*size] = 0;
    return true;
}

/* Splits at the last "@", so that a password needs no escapes but for "%". A lone word is the password. */
static bool take_credentials(rl_credentials *credentials, rl_slice *rest, rl_error *error) {
    const char *end = rest->size ? memrchr(rest->data, '@', rest->size) : NULL;
    if (!end)
        return true;
    rl_slice password = {rest->data, (size_t)(end - rest->data)}, username = {0};
    *rest = rl_slice_from(*rest, password.size + 1);
    if (rl_slice_contains(password, ":"))
        username = rl_slice_cut(&password, ':');
    return decode(username, "username", credentials->username, sizeof credentials->username,
                  &credentials->username_size, error) &&
           decode(password, "password", credentials->password, sizeof credentials->password,
                  &credentials->password_size, error);
}

static bool parse_db(rl_config *config, rl_slice text, rl_error *error) {
    int64_t db = 0;
    if (!rl_slice_number(text, &db) || db > INT32_MAX)
        return rl_fail(error, RL_CONFIG, "the database is not a whole number");
    config->db = (int)db;
    return true;
}

static bool parse_query(rl_config *config, rl_slice query, rl_error *error) {
    while (query.size) {
        rl_slice value = rl_slice_cut(&query, '&');
        if (!rl_slice_is(rl_slice_cut(&value, '='), "db"))
            return rl_fail(error, RL_CONFIG, "the query may hold only db=; pass other settings as options");
        if (!parse_db(config, value, error))
            return false;
    }
    return true;
}

static bool parse_socket(rl_config *config, rl_slice rest, rl_error *error) {
    if (!rl_slice_starts(rest, "/") && !take_credentials(&config->credentials, &rest, error))
        return false;
    rl_endpoint *seed = &config->seeds[0];
    size_t size = 0;
    seed->port = 0;
    if (!decode(rl_slice_cut(&rest, '?'), "socket path", seed->host, sizeof(struct sockaddr_un){0}.sun_path, &size,
                error))
        return false;
    if (seed->host[0] != '/' || strlen(seed->host) != size)
        return rl_fail(error, RL_CONFIG, "the socket path must be absolute, as in unix:///run/redis.sock");
    return parse_query(config, rest, error);
}

static bool parse_network(rl_config *config, rl_slice rest, rl_error *error) {
    if (!take_credentials(&config->credentials, &rest, error))
        return false;
    rl_slice path = rl_slice_cut(&rest, '?');
    if (!rl_endpoint_parse(&config->seeds[0], rl_slice_cut(&path, '/'), RL_REDIS_PORT, error))
        return false;
    while (path.size && path.data[path.size - 1] == '/')
        path.size--;
    return (path.size == 0 || parse_db(config, path, error)) && parse_query(config, rest, error);
}

static bool parse_url(rl_config *config, rl_slice url, rl_error *error) {
    if (url.size == 0)
        return rl_fail(error, RL_CONFIG, "it is empty");
    rl_slice rest = url, scheme = rl_slice_cut(&rest, ':');
    bool slashes = rl_slice_starts(rest, "//");
    if (rl_slice_starts(url, "/"))
        return parse_socket(config, url, error);
    if (rl_slice_is_nocase(scheme, "unix") && rl_slice_starts(rest, "/"))
        return parse_socket(config, rl_slice_from(rest, slashes ? 2 : 0), error);
    if (!slashes)
        return parse_network(config, url, error);
    config->tls = rl_slice_is_nocase(scheme, "rediss") || rl_slice_is_nocase(scheme, "valkeys");
    if (!config->tls && !rl_slice_is_nocase(scheme, "redis") && !rl_slice_is_nocase(scheme, "valkey"))
        return rl_fail(error, RL_CONFIG, "the scheme must be redis://, rediss:// or unix://");
    return parse_network(config, rl_slice_from(rest, 2), error);
}

bool rl_config_parse_url(rl_config *config, rl_slice url, rl_error *error) {
    config->seed_count = 1;
    return parse_url(config, trim(url), error) || rl_fail(error, RL_CONFIG, "bad Redis URL: %s", error->message);
}

bool rl_endpoint_equal(const rl_endpoint *a, const rl_endpoint *b) {
    return a->port == b->port &&
           (a->port ? rl_slice_is_nocase(rl_text(a->host), b->host) : strcmp(a->host, b->host) == 0);
}

rl_label rl_endpoint_label(const rl_endpoint *endpoint) {
    rl_label label;
    if (endpoint->port == 0)
        (void)snprintf(label.text, sizeof label.text, "%s", endpoint->host);
    else
        (void)snprintf(label.text, sizeof label.text, strchr(endpoint->host, ':') ? "[%s]:%d" : "%s:%d", endpoint->host,
                       endpoint->port);
    return label;
}

rl_label rl_config_label(const rl_config *config) {
    rl_label first = rl_endpoint_label(&config->seeds[0]), label = first;
    if (config->topology == RL_SENTINEL)
        (void)snprintf(label.text, sizeof label.text, "master %.100s of sentinel %.140s", config->master, first.text);
    if (config->topology == RL_CLUSTER)
        (void)snprintf(label.text, sizeof label.text, "the cluster of %.250s", first.text);
    return label;
}

bool rl_config_same_server(const rl_config *a, const rl_config *b) {
    if (a->topology != b->topology || strcmp(a->master, b->master) != 0)
        return false;
    for (size_t mine = 0; mine < a->seed_count; mine++)
        for (size_t theirs = 0; theirs < b->seed_count; theirs++)
            if (rl_endpoint_equal(&a->seeds[mine], &b->seeds[theirs]))
                return true;
    return false;
}
