/* What the cost model knows of the current card, laid open for its fitter. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    int capability, code, hopper;
    int multiprocessors, kilohertz, memory_kilohertz, memory_bus_bits;
    int shared_per_block, shared_per_multiprocessor, shared_reserved;
} dnt_card_facts;

dnt_card_facts dnt_current_card_facts(void);

#ifdef __cplusplus
}
#endif
