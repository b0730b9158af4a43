/* Bytes from a server: the reader, then everything that takes a reply apart, whatever its shape. */
#include "fuzz.h"

#include "kinds/stock/order.h"
#include "protocol/verdict.h"
#include "redis/cluster.h"
#include "redis/greeting.h"
#include "wait/messages.h"

static const rl_endpoint origin = {"origin", RL_REDIS_PORT};

static void judge_error(rl_slice text, bool foreign) {
    rl_verdict verdict = rl_verdict_of(text, foreign, &origin);
    if (verdict.ruling == RL_RULING_MOVED || verdict.ruling == RL_RULING_ASK) {
        REQUIRE(verdict.slot >= 0 && verdict.slot < RL_SLOTS);
        require_usable(&verdict.target);
    }
    if (verdict.ruling == RL_RULING_LATE)
        REQUIRE(!foreign && verdict.clock_ms >= 0 && verdict.clock_ms <= RL_MAX_CLOCK_MS);
}

static void take_apart(const redisReply *reply, int depth) {
    REQUIRE(reply && depth <= RL_MAX_REPLY_DEPTH);
    rl_slot_range range;
    if (rl_cluster_parse_range(reply, &origin, &range)) {
        REQUIRE(range.first >= 0 && range.first <= range.last && range.last < RL_SLOTS);
        require_usable(&range.primary);
    }
    rl_time time;
    if (rl_greeting_parse_time(reply, &time))
        REQUIRE(time >= 0 && time / RL_MS <= RL_MAX_CLOCK_MS);
    rl_response response;
    if (rl_response_parse(reply, &response))
        REQUIRE(response.ask_again > 0 &&
                response.granted == (reply->type == REDIS_REPLY_INTEGER || rl_reply_count(reply) == 2));
    rl_order order;
    if (rl_order_parse(reply, reply, RL_MAX_CLOCK_MS / 2, &order))
        REQUIRE(order.state && order.count >= 0 && order.buyer.size < reply->len && order.data.size < reply->len);
    int64_t at_ms;
    if (rl_order_parse_event(reply, &order, &at_ms))
        REQUIRE(order.state && order.ends_ms * RL_MS >= 0 && at_ms * RL_MS >= 0);
    int64_t epoch;
    rl_reply_number(rl_reply_field(reply, "config-epoch"), &epoch);
    judge_error(rl_reply_text(reply), false);
    judge_error(rl_reply_text(reply), true);
    for (size_t at = 0; at < rl_reply_count(reply); at++)
        take_apart(rl_reply_at(reply, at), depth + 1);
}

/* Returns how many replies came before the end or a failure. */
static size_t read_in_pieces(rl_slice bytes, size_t piece) {
    rl_reader reader = {0};
    rl_error error = {0};
    size_t replies = 0;
    while (bytes.size && !error.code) {
        size_t size = piece < bytes.size ? piece : bytes.size;
        REQUIRE(rl_reader_feed(&reader, (rl_slice){bytes.data, size}, &error));
        bytes = rl_slice_from(bytes, size);
        for (redisReply *reply; rl_reader_next(&reader, &reply, &error) && reply; replies++) {
            take_apart(reply, 0);
            rl_reply_free(reply);
        }
    }
    REQUIRE(error.code == RL_OK || error.code == RL_REDIS);
    rl_reader_free(&reader);
    return replies;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    rl_slice bytes = {(const char *)data, size};
    REQUIRE(read_in_pieces(bytes, size) == read_in_pieces(bytes, 1 + size % 7));
    return 0;
}
