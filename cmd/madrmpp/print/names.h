/* Nodes' names: their descriptions from the SA, overridden by a node name map. A zeroed struct, or
 * NULL, knows no names. */
#ifndef CMD_MADRMPP_PRINT_NAMES_H
#define CMD_MADRMPP_PRINT_NAMES_H

#include <madrmpp/sa.h>

struct lid_name {
    uint16_t place;       /* One more than an index in nodes, or 0. */
    uint8_t plain_length; /* Of a description that can be copied as it is, or 0. */
};

struct names {
    struct mapped_name *map;
    struct madrmpp_sa_table nodes;
    struct lid_name *by_lid;
    bool is_sorted; /* By port GUID. */
};

/* Reads a node name map, or with NULL the system's if there is one. As saquery does, it goes on
 * without a map that it cannot use, after a line on stderr. */
void names_read_map(struct names *names, const char *path);
const char *names_mapped(const struct names *names, uint64_t node_guid);

/* Asks the SA for the nodes that these records mention, unless nodes already has them all. Returns
 * 0 or the library's error. */
int names_fetch(struct names *names, struct madrmpp_sa *sa, enum madrmpp_record_type type,
                const struct madrmpp_sa_table *table, int timeout_ms);

static inline struct lid_name names_by_lid(const struct names *names, uint16_t lid)
{
    return names && names->by_lid ? names->by_lid[lid] : (struct lid_name){0};
}

const struct madrmpp_node_record *names_by_guid(const struct names *names, uint64_t port_guid);

/* The member at this index of those that name a node, and its column's name. NULL past the last. */
const char *names_member(enum madrmpp_record_type type, size_t index, const char **column);

/* The mapped name, or the description with a space for each byte that is not printable ASCII. */
char *names_put_as_saquery(char *at, const struct names *names,
                           const struct madrmpp_node_record *node);

void names_free_map(struct names *names);
void names_free(struct names *names);

#endif
