// What a multiprocessor of each architecture does in a cycle, for the cost model. Only Hopper's row
// was measured. The others follow from NVIDIA's stated rates, and for L2 are estimates.
#pragma once
#include "runtime/runtime.cuh"

namespace dnt {

struct Architecture {
    int capability;         // the lowest that it stands for
    double float_products;  // multiplications with their additions
    double tensor_products; // the same through mma.sync, of halves into float sums
    double shared_bytes;    // read or written
    double l2_bytes;        // brought to one multiprocessor
    double l2_over_memory;  // the whole cache's bandwidth as a multiple of the memory's
};

// GeForce cards sum in fp32 at half these tensor rates. That hardly changes which tile is best.
constexpr Architecture ARCHITECTURES[] = {
    {0, 128, 0, 128, 32, 2.5},    // Maxwell
    {60, 64, 0, 128, 32, 2.5},    // P100
    {61, 128, 0, 128, 32, 2.5},   // GTX 10, TX2
    {70, 64, 0, 128, 64, 2.5},    // V100, Xavier
    {75, 64, 512, 64, 32, 4},     // T4, RTX 20
    {80, 64, 1024, 128, 64, 2.5}, // A100
    {86, 128, 512, 128, 32, 2.5}, // RTX 30, A10
    {87, 128, 1024, 128, 32, 3},  // Orin
    {89, 128, 512, 128, 32, 5},   // RTX 40, L4
    {90, 128, 1365, 128, 64, 2},  // H100, and the data centre's Blackwell
    {120, 128, 512, 128, 32, 4}}; // RTX 50

inline Architecture architecture_of(const Card &card) {
    Architecture found = ARCHITECTURES[0];
    for (const Architecture &known : ARCHITECTURES)
        if (known.capability <= card.capability) found = known;
    return found;
}

inline double memory_bytes_per_cycle(const Card &card) {
    constexpr double TRANSFERS_A_CLOCK = 2;
    // A Jetson may report no memory clock.
    constexpr double LEAST_FOR_EACH = 4;
    return fmax(TRANSFERS_A_CLOCK * card.memory_kilohertz * card.memory_bus_bits / 8 /
                    card.kilohertz,
                LEAST_FOR_EACH * card.multiprocessors);
}

} // namespace dnt
