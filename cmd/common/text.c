#include "cmd/common/text.h"

#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

/* The length of the printable character that starts here, or 0. */
static size_t printable_length(const char *text, size_t length)
{
    static locale_t utf8;
    mbstate_t state = {0};
    wchar_t character;

    if (*text >= ' ' && *text <= '~')
        return 1;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);

    locale_t previous = uselocale(utf8);
    size_t used = mbrtowc(&character, text, length, &state);
    if (used > length || !iswprint((wint_t)character))
        used = 0;
    uselocale(previous);
    return used;
}

char *text_escape(const char *text, size_t max_length, char *escaped)
{
    const char *end = text + strnlen(text, max_length);
    char *out = escaped;

    while (text < end) {
        const size_t length = printable_length(text, (size_t)(end - text));

        if (length) {
            out = mempcpy(out, text, length);
            text += length;
        } else {
            out += sprintf(out, "\\x%02x", (unsigned char)*text++);
        }
    }
    *out = '\0';
    return escaped;
}
