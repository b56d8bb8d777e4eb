/* Quick reading from a pipe. Linux locks a pipe while either end copies, so that the producer of
 * large frames stands still half the time. A relay moves the pages to a pipe of its own first,
 * which copies nothing. */
#pragma once
#include <stdio.h>

/* Takes over a stream that has not been read from. Returns the same one if it is no pipe. */
FILE *relay_pipe(FILE *source);
