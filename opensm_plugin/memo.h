/* Remembers terms for the length of one query. They depend on so little that most of a table's
 * paths share a few sets. */
#ifndef OPENSM_PLUGIN_MEMO_H
#define OPENSM_PLUGIN_MEMO_H

#include "opensm_plugin/terms.h"

enum {
    MEMO_BITS = 6
};

struct remembered_terms {
    struct circumstances circumstances;
    struct terms terms;
};

struct remembered_sharing {
    uint64_t profiles;
    bool share;
};

struct memo {
    const struct query *query;
    const struct snapshot *snapshot;
    /* A bit for each entry in use, so that a lone Get need not clear them all. */
    uint64_t terms_known;
    uint64_t sharing_known;
    struct remembered_terms terms[1 << MEMO_BITS];
    struct remembered_sharing sharing[1 << MEMO_BITS];
};

static inline void memo_init(struct memo *memo, const struct query *query,
                             const struct snapshot *snapshot)
{
    memo->query = query;
    memo->snapshot = snapshot;
    memo->terms_known = 0;
    memo->sharing_known = 0;
}

/* Whether ports of these profiles may know of each other. */
bool memo_share_partition(struct memo *memo, uint32_t one, uint32_t other);

struct terms memo_terms(struct memo *memo, const struct circumstances *circumstances);

#endif
