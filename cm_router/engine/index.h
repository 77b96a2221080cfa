/* Finds things by IDs and QP numbers, which their owners hand out in sequence. Neighbouring numbers
 * share a cache line here, and no step reads any entry but the one it wants. uthash, which walks a
 * chain of entries, took a third of the time with 100,000 connections open. */
#ifndef CM_ROUTER_ENGINE_INDEX_H
#define CM_ROUTER_ENGINE_INDEX_H

#include <stddef.h>
#include <stdint.h>

/* The struct that a key lies in, or NULL for NULL. */
#define INDEX_OWNER(key, type, member) ((type *)index_owner(key, offsetof(type, member)))

struct index_slot {
    void *key; /* Inside its entry. */
    uint32_t hash;
};

/* All zero when new. */
struct index {
    struct index_slot *slots;
    uint32_t size; /* A power of two. */
    uint32_t count;
};

/* series is whatever else tells the key apart, such as who chose the number. */
uint32_t index_hash(uint64_t series, uint32_t number);

/* Returns 0 or -ENOMEM. */
int index_add(struct index *index, uint32_t hash, void *key);

/* Takes the very pointer that was added. */
void index_remove(struct index *index, uint32_t hash, const void *key);
void *index_find(const struct index *index, uint32_t hash, const void *key, size_t size);

/* For emptying it: a key that the caller must remove, or NULL at the end. *at starts as 0. */
void *index_drain(const struct index *index, uint32_t *at);
void index_free(struct index *index);

static inline void *index_owner(void *key, size_t offset)
{
    return key ? (char *)key - offset : NULL;
}

#endif
