/* A primitive's Lua methods, described as data. The binding checks the arguments and builds the results from it. */
#pragma once

#include "client/op.h"

#define RL_MAX_COUNT INT32_MAX
#define RL_MAX_VALUES 12
#define RL_MAX_ID 128
#define RL_YEAR (INT64_C(365) * 24 * 3600 * RL_SECOND)

typedef struct rl_handle rl_handle;
typedef struct rl_kind rl_kind;
typedef struct rl_own_script rl_own_script;

/* A checked argument or option. */
typedef struct rl_value {
    bool given;
    bool is_false;  /* for a parameter with `or_false` */
    bool ambiguous; /* a number that came as a string where a list of names may stand */
    int64_t number; /* also a flag, or a span in microseconds */
    rl_slice text;
} rl_value;

typedef enum rl_value_type {
    RL_WHOLE_NUMBER,
    RL_SECONDS,
    RL_BOOLEAN, /* 0 or 1, or from 2 on one of its `words` */
    RL_NEGATED, /* 1 for false */
    RL_WORD,    /* one of its `words`, as text and as a position from 1 */
    RL_BYTES,
    RL_ID,         /* bytes or a whole number, as text; in a position, also a table with an `id` */
    RL_ID_LIST,    /* distinct ids: how many, and a text that has them escaped as in a URL, with commas between */
    RL_PERMIT_IDS, /* one or a list, as the permits joined */
} rl_value_type;

/* Lists of them end with a zeroed one. Those that are `named` are the fields of one table, which comes last. */
typedef struct rl_parameter {
    const char *name;
    rl_value_type type;
    unsigned slot;       /* among the call's values, or the handle's settings */
    int64_t least, most; /* of the number, or of the length */
    int64_t fallback;
    bool required, named;
    bool or_false;     /* false may stand in place of a value */
    unsigned most_ids; /* of a list. If a number has this, such a list may stand in its place */
    const char *words; /* separated by spaces */
} rl_parameter;

/* The count that comes first in a call. */
#define RL_COUNT_SLOT 0
/* clang-format off */
#define RL_COUNT_PARAMETER(first, last) "n, the count,", RL_WHOLE_NUMBER, RL_COUNT_SLOT, first, last, .fallback = 1
#define RL_TAKES_COUNT(first, last) .parameters = (const rl_parameter[]){{RL_COUNT_PARAMETER(first, last)}, {0}}
#define RL_NEEDS_COUNT(first, last) \
    .parameters = (const rl_parameter[]){{RL_COUNT_PARAMETER(first, last), .required = true}, {0}}
/* clang-format on */

/* Where a method puts its results. With a `field` a value goes into the open table under that name. With NULL it is
 * appended to the open table, or else to the results. */
typedef struct rl_results rl_results;
struct rl_results {
    void (*boolean)(rl_results *results, const char *field, bool value);
    void (*integer)(rl_results *results, const char *field, int64_t value);
    void (*seconds)(rl_results *results, const char *field, rl_time value);
    void (*text)(rl_results *results, const char *field, rl_slice value);
    void (*open)(rl_results *results);
    void (*close)(rl_results *results, const char *field);
};

/* Turns a success into results, without the mutex. False for a reply that it does not understand. */
typedef bool rl_report(const redisReply *reply, const rl_value *values, rl_results *results);
/* For an integer reply: true, the number, or whether it is positive. */
rl_report rl_report_done, rl_report_number, rl_report_flag;
/* A number of permits; for a nil reply, 0 and the reason. */
rl_report rl_report_available;

typedef enum rl_verb {
    RL_VERB_CALL,    /* one call of `script`, or whatever `start` does */
    RL_VERB_ITERATE, /* the same for each page. It takes a cursor first, and gives a list and the next cursor */
    RL_VERB_TRY,     /* these three take a count first if they have a parameter */
    RL_VERB_ACQUIRE,
    RL_VERB_WITH,
    RL_VERB_RUN, /* as WITH, for a kind that may answer with a value, and whose `store` keeps the function's */
    RL_VERB_UPDATE,
    RL_VERB_RESUME,
    RL_VERB_MAKE, /* a handle of the kind `makes`, on the same name */
    RL_VERB_KEY,  /* the name of `key` in Redis */
    RL_VERB_RELEASE,
    RL_VERB_HOLD_COUNT,
    RL_VERB_IS_LOCKED,
    RL_VERB_INSPECT,
    RL_VERB_FORCE_RELEASE,
} rl_verb;

typedef enum rl_effect {
    RL_READS,
    RL_CHANGES, /* at most once, by the request's id */
    RL_RETURNS, /* the same, and it goes on if its operation is dropped, like any release. A count of 0 does nothing */
    RL_ORDERS,  /* at most once, by an id of the caller's. Replicas confirm every reply but a refusal */
    RL_REPEATS, /* a second copy does no harm while the call lasts, so only one that ends in doubt leaves a record */
} rl_effect;

typedef struct rl_method rl_method;
struct rl_method {
    const char *name; /* its script gets this as ARG.action */
    rl_verb verb;
    rl_effect effect;
    rl_own_script *script;
    rl_report *report;
    bool takes;                               /* so it is refused where Redis may evict what its kind keeps */
    bool reads_value;                         /* calls that are ready together share a string that the script returns */
    unsigned batch;                           /* if not 0: they share the script as its items, up to this much work */
    const rl_parameter *parameters;           /* may be NULL, like all that follows */
    unsigned (*work)(const rl_value *values); /* of one call, in place of 1 */
    /* Which replies replicas must confirm, in place of the effect's rule. */
    bool (*needs_replicas)(const redisReply *reply);
    /* A mistake in the program that the parameters cannot express, or NULL. */
    const char *(*objection)(const rl_handle *handle, const rl_value *values);
    /* Runs with the mutex just before the call starts, and may add values. */
    void (*prepare)(const rl_handle *handle, rl_value *values);
    /* Adds results to those of a refusal, from its reply. */
    void (*explain)(const redisReply *reply, rl_results *results);
    /* In place of the script call. The values last as long as the operation. */
    rl_op *(*start)(rl_handle *handle, const rl_method *method, const rl_value *values);
    /* Runs with the mutex when the caller collects the outcome, good or bad. */
    void (*settle)(rl_handle *handle, const rl_op *op, const rl_value *values);
    const rl_kind *makes;
    const struct rl_key *key;
};

#define RL_CALL(name, its_effect, its_report) .script = &name##_script, .effect = (its_effect), .report = (its_report)

/* A userdata type. Kinds with the same methods share one. */
typedef struct rl_interface {
    const char *name;
    const char *options; /* which of client/options.h its handles and acquires take, separated by spaces */
    const rl_method *methods;
} rl_interface;
