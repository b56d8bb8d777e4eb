/* Which cards have tensor cores. CUDA has no attribute for it. */
#pragma once
#include <fnmatch.h>
#include <stdbool.h>
#include <stddef.h>

/* Turing's two small chips report 7.5 and run mma.sync, but slowly, on their fp16 units. Only the
 * name tells them from the others. The T4, T10 and T40 have fewer digits than their T400 to T2000.
 */
static inline bool dnt_card_has_tensor_cores(const char *name, int capability) {
    static const char *const small_turings[] = {"*GTX 16*", "*MX[0-9]*", "* T[0-9][0-9][0-9]*",
                                                "T[0-9][0-9][0-9]*", "*CMP 30HX*"};
    for (size_t i = 0; capability == 75 && i < sizeof small_turings / sizeof *small_turings; i++)
        if (fnmatch(small_turings[i], name, 0) == 0) return false;
    return capability >= 70;
}
