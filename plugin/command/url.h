/* URLs as inputs. Their passwords stay out of results and messages. */
#pragma once
#include <stdbool.h>

/* It starts like rtsp://, and is no file. */
bool is_url(const char *word);
/* `text` with *** wherever it has the URL's password. The caller frees it. Null without memory. */
char *hide_password(const char *text, const char *url);
