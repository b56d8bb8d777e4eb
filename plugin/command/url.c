#include "command/url.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool is_url(const char *word) {
    size_t scheme = strspn(word, "abcdefghijklmnopqrstuvwxyz+");
    return scheme > 0 && strncmp(word + scheme, "://", 3) == 0 && strncmp(word, "file:", 5) != 0 &&
           access(word, F_OK) != 0;
}

char *hide_password(const char *text, const char *url) {
    const char *user = strstr(url, "://") + 3, *at = memrchr(user, '@', strcspn(user, "/"));
    const char *colon = at ? memchr(user, ':', at - user) : NULL;
    char *hidden;
    size_t size;
    FILE *out = open_memstream(&hidden, &size);
    if (!out) return NULL;
    for (const char *found; colon && (found = memmem(text, strlen(text), colon, at + 1 - colon));
         text = found + (at + 1 - colon))
        fprintf(out, "%.*s:***@", (int)(found - text), text);
    fputs(text, out);
    return fclose(out) == 0 ? hidden : NULL;
}
