/* Timewait: a small record of each ended connection, so that a late copy of its REQ does not start
 * a new one, and a lost refusal can be given again. */
#include "cm_router/engine/state.h"

enum {
    MAX_REMEMBERED = 1 << 20 /* In each table. Past this, the oldest go early. */
};

/* An idle engine wakes once to forget many, not once for each. */
#define SWEEP_DELAY SECOND

static void forget_oldest(struct memory **table)
{
    struct memory *oldest = *table;

    HASH_DELETE(hh, *table, oldest);
    free(oldest);
}

void memory_keep(struct cm_engine *engine, struct peer_key key, const uint8_t *answer,
                 uint64_t until)
{
    struct memory **table = answer ? &engine->answered : &engine->closed;
    struct memory *memory = malloc(sizeof *memory + (answer ? MAD_SIZE : 0));

    if (!memory)
        return;
    memory->key = key;
    memory->until = until;
    if (answer)
        memcpy(memory->answer, answer, MAD_SIZE);
    if (HASH_COUNT(*table) >= MAX_REMEMBERED)
        forget_oldest(table);
    HASH_ADD(hh, *table, key, sizeof key, memory);
    if (!memory->hh.tbl)
        free(memory);
}

bool memory_answer(struct cm_engine *engine, struct peer_key key, const struct cm_message *message,
                   const struct madrmpp_address *from)
{
    const struct memory *memory;

    HASH_FIND(hh, engine->answered, &key, sizeof key, memory);
    if (memory) {
        engine->config.send(engine->config.host, memory->answer, from);
        return true;
    }
    HASH_FIND(hh, engine->closed, &key, sizeof key, memory);
    if (memory) {
        const struct cm_message rej = refusal_of(message, CM_REJ_STALE);
        engine_answer(engine, &rej, from);
    }
    return memory != NULL;
}

static void expire_table(struct memory **table, uint64_t now)
{
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): deleting the head moves *table on. */
    while (*table && (*table)->until <= now)
        forget_oldest(table);
}

void memory_expire(struct cm_engine *engine, uint64_t now)
{
    expire_table(&engine->closed, now);
    expire_table(&engine->answered, now);
}

uint64_t memory_deadline(const struct cm_engine *engine)
{
    return clock_earlier(engine->closed ? engine->closed->until + SWEEP_DELAY : NEVER,
                         engine->answered ? engine->answered->until + SWEEP_DELAY : NEVER);
}
