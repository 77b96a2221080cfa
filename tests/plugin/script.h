/* Requests to an SA, one a line:
 *
 *     get|table|METHOD [WORD]...   WORD is member=value, which also sets its component mask bit,
 *                                  member:value, which does not, mask=BITS or modifier=N
 *     nodes                        the NodeRecord table
 *     alias LID INDEX GUID         sets one of a port's alias GUIDs; GUID 0 deletes it
 */
#ifndef TESTS_PLUGIN_SCRIPT_H
#define TESTS_PLUGIN_SCRIPT_H

#include <stdio.h>

#include "libmadrmpp/wire/mad.h"

struct script {
    size_t count;
    uint8_t (*mads)[MAD_SIZE];
};

/* Exits on a bad line. */
struct script script_read(FILE *file);

#endif
