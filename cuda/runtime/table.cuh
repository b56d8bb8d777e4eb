// Gives a kernel one entry for each sample of a batch: among its arguments where they fit, which
// saves an upload.
#pragma once
#include "runtime/runtime.cuh"

#include <stdlib.h>

namespace dnt {

template <class T, int Held>
struct Table {
    const T *uploaded;
    T held[Held];

    __device__ T operator[](int index) const {
        if (uploaded) return uploaded[index];
        return held[index];
    }

    // `entry` is called with 0 to count - 1 in order.
    template <class Entry>
    dnt_status fill(int count, Entry entry, Scratch &scratch, cudaStream_t stream) {
        uploaded = nullptr;
        T *entries = count <= Held ? held : static_cast<T *>(malloc(count * sizeof(T)));
        if (!entries) return DNT_OUT_OF_MEMORY;
        for (int i = 0; i < count; i++)
            entries[i] = entry(i);
        if (entries == held) return DNT_OK;
        dnt_status status = scratch.allocate(count * sizeof(T));
        if (status == DNT_OK)
            status = check(cudaMemcpyAsync(scratch.data(), entries, count * sizeof(T),
                                           cudaMemcpyHostToDevice, stream),
                           "uploading a table");
        uploaded = static_cast<const T *>(scratch.data());
        free(entries);
        return status;
    }
};

} // namespace dnt
