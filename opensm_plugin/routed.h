/* Paths to other subnets, by the flow rule. Nothing is cached: each answer reads OpenSM's tables.
 */
#ifndef OPENSM_PLUGIN_ROUTED_H
#define OPENSM_PLUGIN_ROUTED_H

#include "opensm_plugin/config.h"
#include "opensm_plugin/metrics.h"
#include "opensm_plugin/reply.h"

/* The caller holds OpenSM's lock. */
void routed_answer(const struct query *query, const struct config *config, struct metrics *metrics,
                   struct reply *reply);

#endif
