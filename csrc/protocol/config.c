#include "protocol/config.h"

#include <stdio.h>

static bool is_host(rl_slice host) {
    for (size_t at = 0; at < host.size; at++) {
        char letter = host.data[at];
        bool alphanumeric = (letter >= '0' && letter <= '9') || ((letter | 32) >= 'a' && (letter | 32) <= 'z');
        if (!alphanumeric && !rl_is_one_of(letter, ".-_:%"))
            return false;
    }
    return host.size > 0;
}

bool rl_endpoint_set(rl_endpoint *endpoint, rl_slice host, int64_t port) {
    endpoint->port = (int)port;
    return port >= 1 && port <= 65535 && is_host(host) && rl_slice_copy(host, endpoint->host, sizeof endpoint->host);
}

bool rl_fail_several(rl_error *error) {
    return rl_fail(error, RL_CONFIG,
                   "it lists several addresses: give each as a string of its own, as in cluster = { \"a:6379\", "
                   "\"b:6379\" } or sentinel = { master = \"name\", \"a:26379\", \"b:26379\" }");
}

bool rl_endpoint_parse(rl_endpoint *endpoint, rl_slice text, int default_port, rl_error *error) {
    rl_slice rest = rl_slice_trim(text), host;
    if (rl_slice_contains(rest, ","))
        return rl_fail_several(error);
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

static bool add_to_map(rl_config *config, const rl_endpoint *endpoint) {
    rl_label label = rl_endpoint_label(endpoint);
    size_t used = config->address_map_size;
    if (!rl_slice_copy(rl_text(label.text), config->address_map + used, sizeof config->address_map - used))
        return false;
    config->address_map_size += strlen(label.text) + 1;
    return true;
}

bool rl_config_map_address(rl_config *config, const rl_endpoint *announced, const rl_endpoint *reachable) {
    return add_to_map(config, announced) && add_to_map(config, reachable);
}

rl_endpoint rl_config_reachable(const rl_config *config, const rl_endpoint *announced) {
    rl_label label = rl_endpoint_label(announced);
    rl_endpoint reachable;
    rl_error ignored;
    for (rl_slice rest = {config->address_map, config->address_map_size}; rest.size;) {
        rl_slice from = rl_slice_cut(&rest, 0), to = rl_slice_cut(&rest, 0);
        if (rl_slice_is_nocase(from, label.text) && rl_endpoint_parse(&reachable, to, RL_REDIS_PORT, &ignored))
            return reachable;
    }
    return *announced;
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
