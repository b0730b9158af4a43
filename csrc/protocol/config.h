/* Where a client connects and how, and the parser for URLs and addresses. No I/O. */
#pragma once

#include "base/clock.h"
#include "net/lookup.h"
#include "net/tls.h"

#define RL_MAX_SEEDS 32
#define RL_MAX_ADDRESS_MAP 16384
#define RL_REDIS_PORT 6379
#define RL_SENTINEL_PORT 26379
#define RL_AUTO_REPLICAS (-1)

typedef struct rl_credentials {
    char username[256], password[4096];
    size_t username_size, password_size;
} rl_credentials;

typedef enum rl_topology { RL_STANDALONE, RL_SENTINEL, RL_CLUSTER } rl_topology;

typedef struct rl_config {
    rl_topology topology;
    const struct rl_discovery *discovery; /* the one for that topology */
    rl_endpoint seeds[RL_MAX_SEEDS];      /* the server, the sentinels, or some cluster nodes */
    size_t seed_count;
    char master[256];
    rl_credentials credentials, sentinel_credentials;
    char name[257];    /* for CLIENT SETNAME; may be empty */
    char prefix[1024]; /* of the keys that an ACL is likely to allow */
    size_t prefix_size;
    int db, replicas;
    bool confirm_all; /* the replicas confirm more than grants */
    bool allow_eviction;
    bool tls;
    rl_tls_options tls_options;
    rl_time io_timeout;
    bool fail_fast;
    /* Labels in pairs, announced and reachable, each ended by a NUL. */
    char address_map[RL_MAX_ADDRESS_MAP];
    size_t address_map_size;
} rl_config;

/* In url.c. Sets the one seed, the credentials, db and tls. Messages never quote the text, which may hold a password.
 */
bool rl_config_parse_url(rl_config *config, rl_slice url, rl_error *error);
/* For text that holds several addresses where one belongs. */
bool rl_fail_several(rl_error *error);
/* "host", "host:port", "[v6]" or "[v6]:port". */
bool rl_endpoint_parse(rl_endpoint *endpoint, rl_slice text, int default_port, rl_error *error);
/* From a server's reply; false if it is no usable address. */
bool rl_endpoint_set(rl_endpoint *endpoint, rl_slice host, int64_t port);
bool rl_endpoint_equal(const rl_endpoint *a, const rl_endpoint *b);

/* False if the map is full. */
bool rl_config_map_address(rl_config *config, const rl_endpoint *announced, const rl_endpoint *reachable);
/* Where to reach a server that sentinels or cluster nodes announce. */
rl_endpoint rl_config_reachable(const rl_config *config, const rl_endpoint *announced);

typedef struct rl_label {
    char text[272];
} rl_label;

rl_label rl_endpoint_label(const rl_endpoint *endpoint);
rl_label rl_config_label(const rl_config *config);
/* True if the addresses alone show that both reach one server or cluster. */
bool rl_config_same_server(const rl_config *a, const rl_config *b);
