/* Declares what the linker's --wrap calls in place of a function of the CUDA runtime. */
#pragma once
#include <cuda_runtime_api.h>

/* In two steps, since the runtime's header maps some names to those of their later versions. */
#define QUOTED(name) #name
#define WRAP(function, wrapper) __typeof__(function)(wrapper) __asm__("__wrap_" QUOTED(function))
#define UNWRAP(function, name) __typeof__(function)(name) __asm__("__real_" QUOTED(function))
