/* Text from the fabric or a user stays text. */
#ifndef CMD_COMMON_TEXT_H
#define CMD_COMMON_TEXT_H

#include <stddef.h>

#define TEXT_ESCAPED_SIZE(length) ((length)*4 + 1)

/* Copies text up to its terminator or max_length, writing control characters and bytes that are not
 * UTF-8 as \xNN. The result is safe for a terminal and valid in JSON. Returns escaped, which holds
 * TEXT_ESCAPED_SIZE(max_length) bytes. */
char *text_escape(const char *text, size_t max_length, char *escaped);

#endif
