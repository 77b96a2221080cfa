#include "tests/fuzz/fuzz.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz(&(struct input){data, size});
    return 0;
}

void draw_bytes(struct input *input, void *bytes, size_t size)
{
    const size_t taken = MIN(size, input->left);

    memset(bytes, 0, size);
    memcpy(bytes, input->at, taken);
    input->at += taken;
    input->left -= taken;
}

uint64_t draw(struct input *input, size_t bytes)
{
    uint64_t value = 0;

    draw_bytes(input, &value, bytes);
    return le64toh(value);
}

void damage(struct input *input, void *bytes, size_t size)
{
    const size_t start = draw(input, size > 256 ? 2 : 1) % size;
    const size_t length = 1 + draw(input, 1) % 8;

    draw_bytes(input, (uint8_t *)bytes + start, MIN(length, size - start));
}

/* These two stand in for Check's runner, so that harnesses can use the unit tests' helpers. */
void _mark_point(const char *file, int line)
{
    (void)file;
    (void)line;
}

void _ck_assert_failed(const char *file, int line, const char *expression, const char *format, ...)
{
    char details[256] = "";
    va_list arguments;

    va_start(arguments, format);
    if (format)
        vsnprintf(details, sizeof details, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s:%d: %s %s\n", file, line, expression, details);
    abort();
}
