#include "opensm_plugin/memo.h"

static uint32_t slot_of(uint64_t key)
{
    return (uint32_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - MEMO_BITS));
}

static uint64_t join(uint32_t one, uint32_t other)
{
    return (uint64_t)one << 32 | other;
}

bool memo_share_partition(struct memo *memo, uint32_t one, uint32_t other)
{
    const uint32_t slot = slot_of(join(one, other));
    struct remembered_sharing *entry = &memo->sharing[slot];

    if (!(memo->sharing_known >> slot & 1) || entry->profiles != join(one, other)) {
        entry->profiles = join(one, other);
        entry->share = terms_share_partition(memo->query, memo->snapshot, one, other);
        memo->sharing_known |= UINT64_C(1) << slot;
    }
    return entry->share;
}

static bool are_same(const struct circumstances *one, const struct circumstances *other)
{
    return one->limits == other->limits && one->level == other->level &&
           one->from_profile == other->from_profile && one->to_profile == other->to_profile &&
           one->loopback == other->loopback;
}

struct terms memo_terms(struct memo *memo, const struct circumstances *circumstances)
{
    const uint32_t slot = slot_of(circumstances->limits + (uintptr_t)circumstances->level +
                                  join(circumstances->from_profile, circumstances->to_profile));
    struct remembered_terms *entry = &memo->terms[slot];

    if (!(memo->terms_known >> slot & 1) || !are_same(&entry->circumstances, circumstances)) {
        entry->circumstances = *circumstances;
        entry->terms = terms_work_out(memo->query, memo->snapshot, circumstances);
        memo->terms_known |= UINT64_C(1) << slot;
    }
    return entry->terms;
}
