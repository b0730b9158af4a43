/* The waiting room: a line of visitors who ask again when they are told to. Each method is one script call. */
#include "kinds/rules/rules.h"

#define MAX_VISITOR_ID 128
#define BATCH 64

/* A call has the slots of a visit, or those of the rules. */
enum { VISITOR = RL_COUNT_SLOT + 1, SPAN };
enum { CAPACITY = RL_COUNT_SLOT + 1, RATE, OPENS, CLOSES, STAY, GRACE, KEEP, LIMIT };

static const rl_key key_line = {RL_OWN("line")};
static const rl_key key_due = {RL_OWN("due")};
static const rl_key key_passed = {RL_OWN("passed")};
static const rl_key key_kept = {RL_OWN("passed_until")};
static const rl_key key_inside = {RL_OWN("inside")};

RL_ARGUMENT(visitor, inputs->values[VISITOR].text)
RL_ARGUMENT(span, RL_NUMBER(rl_ceil_ms(inputs->values[SPAN].number)))
RL_ARGUMENT(capacity, rl_rule_spell(&inputs->values[CAPACITY], 1, space))
RL_ARGUMENT(rate, rl_rule_spell(&inputs->values[RATE], 1, space))
RL_ARGUMENT(opens, rl_rule_spell(&inputs->values[OPENS], RL_MS, space))
RL_ARGUMENT(closes, rl_rule_spell(&inputs->values[CLOSES], RL_MS, space))
RL_ARGUMENT(stay, rl_rule_spell(&inputs->values[STAY], RL_MS, space))
RL_ARGUMENT(grace, rl_rule_spell(&inputs->values[GRACE], RL_MS, space))
RL_ARGUMENT(keep, rl_rule_spell(&inputs->values[KEEP], RL_MS, space))
RL_ARGUMENT(limit, rl_rule_spell(&inputs->values[LIMIT], 1, space))

#include "kinds/waiting_room/change.lua.h"
#include "kinds/waiting_room/check.lua.h"
#include "kinds/waiting_room/enter.lua.h"
#include "kinds/waiting_room/read.lua.h"
#include "kinds/waiting_room/settle.lua.h"

static bool is_inside(const redisReply *reply) {
    return rl_reply_is(reply, REDIS_REPLY_STRING) && rl_slice_starts(rl_reply_text(reply), "i ");
}

static bool put_time(rl_slice *rest, const char *field, rl_results *results) {
    int64_t ms;
    if (!rl_slice_number(rl_slice_cut(rest, ' '), &ms) || ms > INT64_MAX / RL_MS)
        return false;
    results->seconds(results, field, ms * RL_MS);
    return true;
}

/* The reply is "i <end>", "e <retry>" or "w <retry> <place> [<eta>]", in milliseconds. */
static bool report_visit(const redisReply *reply, const rl_value *values, rl_results *results) {
    rl_slice rest = rl_reply_text(reply), letter = rl_slice_cut(&rest, ' ');
    bool inside = rl_slice_is(letter, "i"), waiting = rl_slice_is(letter, "w");
    int64_t place;
    results->open(results);
    results->text(results, "id", values[VISITOR].text);
    results->text(results, "state", rl_text(inside ? "inside" : waiting ? "waiting" : "early"));
    if (!put_time(&rest, inside ? "expires_at" : "retry_after", results))
        return false;
    if (waiting) {
        if (!rl_slice_number(rl_slice_cut(&rest, ' '), &place) || (rest.size && !put_time(&rest, "eta", results)))
            return false;
        results->integer(results, "place", place);
    }
    results->close(results, NULL);
    return inside || waiting || rl_slice_is(letter, "e");
}

static bool report_counts(const redisReply *reply, const rl_value *values, rl_results *results) {
    static const char *const names[] = {"waiting", "inside", "admitted"};
    (void)values;
    results->open(results);
    for (size_t at = 0; at < RL_COUNT(names); at++) {
        int64_t count;
        if (!rl_reply_number(rl_reply_at(reply, at), &count))
            return false;
        results->integer(results, names[at], count);
    }
    results->close(results, NULL);
    return true;
}

/* clang-format off */
#define RULES(needs_capacity) \
    {"capacity", RL_WHOLE_NUMBER, CAPACITY, 0, RL_MAX_COUNT, .named = true, .required = (needs_capacity)}, \
    {"rate", RL_WHOLE_NUMBER, RATE, 1, RL_MAX_COUNT, .named = true, .or_false = true}, \
    {"opens", RL_SECONDS, OPENS, 0, RL_YEAR_3000, .named = true, .or_false = true}, \
    {"closes", RL_SECONDS, CLOSES, 0, RL_YEAR_3000, .named = true, .or_false = true}, \
    {"stay", RL_SECONDS, STAY, RL_MS, RL_YEAR, .named = true, .or_false = true}, \
    {"grace", RL_SECONDS, GRACE, RL_MS, RL_YEAR, .named = true, .or_false = true}, \
    {"keep", RL_SECONDS, KEEP, 0, RL_YEAR, .named = true, .or_false = true}, \
    {"limit", RL_WHOLE_NUMBER, LIMIT, 1, RL_MAX_COUNT, .named = true, .or_false = true}
#define VISITOR_PARAMETER {"id, the visitor's,", RL_ID, VISITOR, 1, MAX_VISITOR_ID, .required = true}
/* clang-format on */

static const rl_parameter first_rules[] = {RULES(true), {0}};
static const rl_parameter rules[] = {RULES(false), {0}};
static const rl_parameter visitor[] = {VISITOR_PARAMETER, {0}};
static const rl_parameter extension[] = {
    VISITOR_PARAMETER,
    {"seconds", RL_SECONDS, SPAN, RL_MS, RL_YEAR, .required = true},
    {0},
};

static bool report_rules(const redisReply *reply, const rl_value *values, rl_results *results) {
    (void)values;
    return rl_rules_report(reply, rules, results);
}

static const char *check_window(const rl_handle *room, const rl_value *values) {
    (void)room;
    return rl_rules_check_hours(&values[OPENS], &values[CLOSES]);
}

static const rl_method methods[] = {
    {"init", RL_CALL(change, RL_CHANGES, rl_report_flag), .parameters = first_rules, .objection = check_window},
    {"configure", RL_CALL(change, RL_CHANGES, rl_report_done), .parameters = rules, .objection = check_window},
    {"delete", RL_CALL(change, RL_CHANGES, rl_report_flag)},
    {"enter", RL_CALL(enter, RL_REPEATS, report_visit), .parameters = visitor, .batch = BATCH, .takes = true,
     .needs_replicas = is_inside},
    {"check", RL_CALL(check, RL_READS, report_visit), .parameters = visitor, .batch = 2 * BATCH},
    {"extend", RL_CALL(settle, RL_CHANGES, report_visit), .parameters = extension, .batch = BATCH / 2,
     .needs_replicas = is_inside},
    {"leave", RL_CALL(settle, RL_RETURNS, rl_report_flag), .parameters = visitor, .batch = BATCH / 2},
    {"counts", RL_CALL(read, RL_READS, report_counts)},
    {"rules", RL_CALL(read, RL_READS, report_rules)},
    {0},
};

const rl_kind rl_waiting_room = {
    .name = "waiting room",
    .maker = "waiting_room",
    .interface = &(const rl_interface){"waiting_room", "", methods},
    .keys = (const rl_key *const[]){&key_line, &key_due, &key_passed, &key_kept, &key_inside, NULL},
    .keeping = RL_KEPT_WITH_TTL,
};
