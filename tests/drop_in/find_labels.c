/* Preloaded into Debian's darknet, whose `detector test` exits 0 without detecting unless its label
 * pictures are installed. Reads them from the working folder's data/ instead. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

FILE *fopen(const char *restrict path, const char *restrict mode) {
    static const char installed[] = "/usr/share/darknet/";
    FILE *(*real)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
    return real(path + (strstr(path, installed) == path ? sizeof installed - 1 : 0), mode);
}
