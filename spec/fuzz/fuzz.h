/* What the fuzz targets share. */
#pragma once

#include "protocol/config.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : does_not_hold(#condition))

static inline _Noreturn void does_not_hold(const char *condition) {
    (void)fprintf(stderr, "does not hold: %s\n", condition);
    abort();
}

/* An address that a parser accepted can be connected to, and reads back from its label. */
static inline void require_usable(const rl_endpoint *endpoint) {
    REQUIRE(endpoint->host[0] && memchr(endpoint->host, 0, sizeof endpoint->host));
    REQUIRE(endpoint->port >= 1 && endpoint->port <= 65535);
    rl_label label = rl_endpoint_label(endpoint);
    rl_endpoint again;
    rl_error error;
    REQUIRE(rl_endpoint_parse(&again, rl_text(label.text), 1, &error) && rl_endpoint_equal(endpoint, &again));
}
