/* Keeps a snapshot, and never lends it out once OpenSM may have changed what it describes. */
#ifndef OPENSM_PLUGIN_CACHE_H
#define OPENSM_PLUGIN_CACHE_H

#include "opensm_plugin/outcome.h"
#include "opensm_plugin/snapshot.h"

struct cache;

/* Returns NULL for lack of memory. */
struct cache *cache_new(osm_opensm_t *osm);
void cache_free(struct cache *cache);

/* Hooks the handlers that change the subnet outside sweeps. The cache must then last until OpenSM
 * unloads the plugin. */
void cache_watch(struct cache *cache);

/* From the sweeping thread, with OpenSM's lock free. A sweep may start again without ending. */
void cache_sweep_starts(struct cache *cache);
void cache_sweep_ended(struct cache *cache);

/* Returns a current snapshot, to be given back, or NULL. The caller holds OpenSM's lock. */
const struct snapshot *cache_borrow(struct cache *cache, enum cache_use *use);
void cache_give_back(struct cache *cache);

#endif
