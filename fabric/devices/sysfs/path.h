/* Taking a path apart from the front. On a match, these move *path past it. */
#ifndef FABRIC_DEVICES_SYSFS_PATH_H
#define FABRIC_DEVICES_SYSFS_PATH_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* As for the kernel, several slashes count as one. */
static inline bool path_skip(const char **path, const char *start)
{
    const char *at = *path;

    for (; *start; start++) {
        if (*at++ != *start)
            return false;
        while (*start == '/' && *at == '/')
            at++;
    }
    *path = at;
    return true;
}

static inline bool path_skip_numbered(const char **path, const char *start, uint32_t *number)
{
    const char *at = *path;
    char *end;

    if (!path_skip(&at, start) || *at < '0' || *at > '9')
        return false;

    const unsigned long value = strtoul(at, &end, 10);
    *number = value < UINT32_MAX ? (uint32_t)value : UINT32_MAX;
    *path = end;
    return true;
}

#endif
