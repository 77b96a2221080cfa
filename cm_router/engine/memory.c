/* Timewait: a small record of each ended connection, so that a late copy of its REQ does not start
 * a new one, and a lost refusal can be given again. */
#include "cm_router/engine/state.h"

enum {
    MAX_REMEMBERED = 1 << 20 /* In each table. Past this, the oldest go early. */
};

/* An idle engine wakes once to forget many, not once for each. */
#define SWEEP_DELAY SECOND

static void forget_oldest(struct memories *table)
{
    struct memory *oldest = table->oldest;

    index_remove(&table->index, peer_hash(&oldest->key), &oldest->key);
    table->oldest = oldest->next;
    free(oldest);
}

void memory_keep(struct cm_engine *engine, struct peer_key key, const uint8_t *answer,
                 uint64_t until)
{
    struct memories *table = answer ? &engine->answered : &engine->closed;
    struct memory *memory = malloc(sizeof *memory + (answer ? MAD_SIZE : 0));

    if (!memory)
        return;
    memory->key = key;
    memory->until = until;
    if (answer)
        memcpy(memory->answer, answer, MAD_SIZE);
    if (table->index.count >= MAX_REMEMBERED)
        forget_oldest(table);
    if (index_add(&table->index, peer_hash(&key), &memory->key)) {
        free(memory);
        return;
    }
    memory->next = NULL;
    *(table->oldest ? &table->newest->next : &table->oldest) = memory;
    table->newest = memory;
}

bool memory_answer(struct cm_engine *engine, struct peer_key key, const struct cm_message *message,
                   const struct madrmpp_address *from)
{
    const struct memory *memory =
        INDEX_OWNER(peer_find(&engine->answered.index, key), struct memory, key);

    if (memory) {
        engine->config.send(engine->config.host, memory->answer, from);
        return true;
    }
    if (!peer_find(&engine->closed.index, key))
        return false;

    const struct cm_message rej = refusal_of(message, CM_REJ_STALE);
    engine_answer(engine, &rej, from);
    return true;
}

static void expire_table(struct memories *table, uint64_t now)
{
    while (table->oldest && table->oldest->until <= now)
        forget_oldest(table);
}

void memory_expire(struct cm_engine *engine, uint64_t now)
{
    expire_table(&engine->closed, now);
    expire_table(&engine->answered, now);
}

static uint64_t sweep_time(const struct memories *table)
{
    return table->oldest ? table->oldest->until + SWEEP_DELAY : NEVER;
}

uint64_t memory_deadline(const struct cm_engine *engine)
{
    return clock_earlier(sweep_time(&engine->closed), sweep_time(&engine->answered));
}
