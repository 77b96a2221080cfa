#include "opensm_plugin/snapshot.h"

#include <stdlib.h>

#include "opensm_plugin/table.h"

struct profile {
    UT_hash_handle hh;
    uint32_t number;
    uint32_t key[];
};

void snapshot_free(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    free(snapshot->endpoints);
    free(snapshot->guids);
    free(snapshot->endpoint_of_lid);
    free(snapshot->crossbars);
    free(snapshot->hops);
    free(snapshot->first_hops);
    free((void *)snapshot->profiles);
    free(snapshot);
}

/* Without branches, which would be mispredicted half of the time. */
int32_t snapshot_find_guid(const struct snapshot *snapshot, ib_net64_t guid)
{
    const ib_net64_t *first = snapshot->guids;

    for (size_t count = snapshot->endpoint_count; count > 1; count -= count / 2)
        first += first[count / 2] <= guid ? count / 2 : 0;
    return *first == guid ? (int32_t)(first - snapshot->guids) : NO_ENDPOINT;
}

int32_t snapshot_find_lid(const struct snapshot *snapshot, uint16_t lid)
{
    return lid < snapshot->lid_count ? snapshot->endpoint_of_lid[lid] : NO_ENDPOINT;
}

static void order_rates(struct rate_order *order)
{
    for (uint8_t rate = IB_MIN_RATE; rate <= IB_MAX_RATE; rate++) {
        uint8_t rank = 0;

        for (int other = IB_MIN_RATE; other <= IB_MAX_RATE; other++)
            rank = (uint8_t)(rank + (ib_path_compare_rates(other, rate) <= 0));
        order->rank_of[rate] = rank;
        order->rate_at[rank] = rate;
    }
}

static void list_endpoints(struct snapshot *snapshot, const osm_subn_t *subnet)
{
    size_t index = 0;

    MAP_FOREACH (osm_alias_guid_t, alias, &subnet->alias_port_guid_tbl) {
        const osm_port_t *port = alias->p_base_port;

        snapshot->guids[index] = alias->alias_guid;
        snapshot->endpoints[index++] = (struct endpoint){
            .guid = alias->alias_guid,
            .prefix = osm_physp_get_subnet_prefix(port->p_physp),
            .live = port->p_physp,
            .next_alias = NO_ENDPOINT,
            .base_lid = cl_ntoh16(osm_port_get_base_lid(port)),
            .lid_count = (uint8_t)(1U << osm_port_get_lmc(port)),
            .is_switch = port->p_node->sw,
        };
        snapshot->address_count += 1U << osm_port_get_lmc(port);
    }
}

/* Numbers each port by its own GUID's place, and chains its GUIDs in order from first_of_port. */
static bool chain_aliases(struct snapshot *snapshot, int32_t *first_of_port)
{
    for (size_t i = 0; i < snapshot->endpoint_count; i++)
        first_of_port[i] = NO_ENDPOINT;
    for (int32_t i = (int32_t)snapshot->endpoint_count - 1; i >= 0; i--) {
        struct endpoint *endpoint = &snapshot->endpoints[i];

        endpoint->port = snapshot_find_guid(snapshot, endpoint->live->port_guid);
        if (endpoint->port == NO_ENDPOINT)
            return false;
        endpoint->next_alias = first_of_port[endpoint->port];
        first_of_port[endpoint->port] = i;
    }
    return true;
}

static bool index_lids(struct snapshot *snapshot, const osm_subn_t *subnet)
{
    int32_t *first_of_port = calloc(snapshot->endpoint_count, sizeof *first_of_port);
    const bool chained = first_of_port && chain_aliases(snapshot, first_of_port);

    for (size_t lid = 0; chained && lid < snapshot->lid_count; lid++) {
        const osm_port_t *port = osm_get_port_by_lid_ho(subnet, (uint16_t)lid);
        const int32_t number = port ? snapshot_find_guid(snapshot, port->guid) : NO_ENDPOINT;

        snapshot->endpoint_of_lid[lid] = number == NO_ENDPOINT ? number : first_of_port[number];
    }
    free(first_of_port);
    return chained;
}

/* After a failed LID assignment, OpenSM's table and the ports can disagree. */
static bool lids_agree(const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->endpoint_count; i++) {
        const struct endpoint *endpoint = &snapshot->endpoints[i];

        for (uint8_t offset = 0; endpoint->base_lid && offset < endpoint->lid_count; offset++) {
            const int32_t owner =
                snapshot_find_lid(snapshot, (uint16_t)(endpoint->base_lid + offset));

            if (owner == NO_ENDPOINT || snapshot->endpoints[owner].port != endpoint->port)
                return false;
        }
    }
    return true;
}

static struct profile *describe_port(const osm_physp_t *port, size_t *key_size)
{
    const cl_map_t *pkeys = &port->pkeys.keys;
    struct profile *profile = NULL;

    *key_size = (2 + cl_map_count(pkeys)) * sizeof *profile->key;
    profile = calloc(1, sizeof *profile + *key_size);
    if (!profile)
        return NULL;

    uint32_t *word = profile->key;
    *word++ = port->port_info.capability_mask;
    *word++ = port->port_info.capability_mask2;
    for (cl_map_iterator_t pkey = cl_map_head(pkeys); pkey != cl_map_end(pkeys);
         pkey = cl_map_next(pkey))
        *word++ = (uint32_t)cl_map_key(pkey) << 16 | *(const ib_net16_t *)cl_map_obj(pkey);
    return profile;
}

static bool assign_profile(struct snapshot *snapshot, struct endpoint *endpoint,
                           struct profile **known)
{
    size_t key_size = 0;
    struct profile *profile = describe_port(endpoint->live, &key_size);
    struct profile *same = NULL;

    if (!profile)
        return false;
    HASH_FIND(hh, *known, profile->key, key_size, same);
    if (!same) {
        profile->number = HASH_COUNT(*known);
        snapshot->profiles[profile->number] = endpoint->live;
        HASH_ADD_KEYPTR(hh, *known, profile->key, key_size, profile);
        same = profile->hh.tbl ? profile : NULL;
    }
    if (same)
        endpoint->profile = same->number;
    if (same != profile)
        free(profile);
    return same;
}

static bool assign_profiles(struct snapshot *snapshot)
{
    struct profile *known = NULL;
    bool assigned = true;

    for (size_t i = 0; assigned && i < snapshot->endpoint_count; i++)
        assigned = assign_profile(snapshot, &snapshot->endpoints[i], &known);
    TABLE_FREE(known);
    return assigned;
}

static bool fill(struct snapshot *snapshot, const osm_subn_t *subnet)
{
    const size_t count = cl_qmap_count(&subnet->alias_port_guid_tbl);

    snapshot->endpoint_count = count;
    snapshot->lid_count = cl_ptr_vector_get_size(&subnet->port_lid_tbl);
    if (!count || count >= ARRIVES || !snapshot->lid_count)
        return false;
    snapshot->endpoints = calloc(count, sizeof *snapshot->endpoints);
    snapshot->guids = calloc(count, sizeof *snapshot->guids);
    snapshot->profiles = calloc(count, sizeof(const osm_physp_t *));
    snapshot->endpoint_of_lid = calloc(snapshot->lid_count, sizeof *snapshot->endpoint_of_lid);
    if (!snapshot->endpoints || !snapshot->guids || !snapshot->profiles ||
        !snapshot->endpoint_of_lid)
        return false;
    order_rates(&snapshot->rates);
    list_endpoints(snapshot, subnet);
    return index_lids(snapshot, subnet) && lids_agree(snapshot) && assign_profiles(snapshot) &&
           snapshot_add_links(snapshot, subnet);
}

struct snapshot *snapshot_take(const osm_subn_t *subnet)
{
    struct snapshot *snapshot = calloc(1, sizeof *snapshot);

    if (snapshot && fill(snapshot, subnet))
        return snapshot;
    snapshot_free(snapshot);
    return NULL;
}
