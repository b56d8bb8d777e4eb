/* Failing allocations, and the memory in use. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* The calling thread's allocation of this number, from 1, fails; 0 is none. The linker sends malloc
 * and its kin here. */
void fail_allocation(int number);
/* Whether that one was reached. Also turns failing off. */
bool allocation_failed(void);

/* Under AddressSanitizer this is 0, and its own leak check takes over. */
double host_bytes_in_use(void);
/* By all processes. The card must be current. */
double gpu_bytes_in_use(void);
