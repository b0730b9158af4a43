/* URLs, and the addresses of sentinels and cluster nodes. */
#include "fuzz.h"

#define SECRET "0secret0"

static void parse_url(rl_slice url) {
    static rl_config config;
    rl_error error = {0};
    memset(&config, 0, sizeof config);
    if (!rl_config_parse_url(&config, url, &error)) {
        REQUIRE(error.code == RL_CONFIG && error.message[0]);
        REQUIRE(!strstr(error.message, SECRET));
        return;
    }
    REQUIRE(config.seed_count == 1 && config.db >= 0);
    REQUIRE(config.credentials.username_size < sizeof config.credentials.username);
    REQUIRE(config.credentials.password_size < sizeof config.credentials.password);
    if (config.seeds[0].port)
        require_usable(&config.seeds[0]);
    else
        REQUIRE(config.seeds[0].host[0] == '/');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    rl_slice text = {(const char *)data, size};
    parse_url(text);

    rl_buffer with_password = {0};
    rl_buffer_append(&with_password, rl_text("redis://user:" SECRET));
    rl_buffer_append(&with_password, text);
    parse_url(rl_buffer_slice(&with_password));
    rl_buffer_free(&with_password);

    rl_endpoint endpoint;
    rl_error error;
    if (rl_endpoint_parse(&endpoint, text, RL_SENTINEL_PORT, &error))
        require_usable(&endpoint);
    return 0;
}
