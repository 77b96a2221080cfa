#ifndef OPENSM_PLUGIN_TABLE_H
#define OPENSM_PLUGIN_TABLE_H

#include <stdlib.h>

#include "libmadrmpp/hash.h"

/* Frees a table and its items. */
#define TABLE_FREE(table)                                                                          \
    do {                                                                                           \
        __typeof__(table) item = (table);                                                          \
        HASH_CLEAR(hh, table);                                                                     \
        while (item) {                                                                             \
            void *next = item->hh.next;                                                            \
            free(item);                                                                            \
            item = next;                                                                           \
        }                                                                                          \
    } while (0)

#endif
