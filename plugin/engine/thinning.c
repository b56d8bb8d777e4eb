#include "engine/thinning.h"

#include <string.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum {
    CACHE_LINE = 64,
    WIDE_MOVE = 8,        /* bytes that hold two neighbouring pixels of any format */
    COLUMNS_AT_ONCE = 512 /* of the input */
};

dnt_source dnt_thinned(const dnt_source *whole) {
    dnt_source thin = *whole;
    for (int plane = 0; plane < dnt_plane_count(whole->format); plane++) {
        dnt_extent extent = dnt_extent_of(whole, plane);
        int pairs_bytes = 2 * dnt_element_of(whole->format, plane).bytes * whole->inner.width;
        /* Picking columns is slower than copying a row, so it has to save a third. */
        bool thin_columns = 2 * extent.row_bytes >= 3 * pairs_bytes;
        thin.planes[plane] = (dnt_plane){
            NULL,
            dnt_round_up(thin_columns ? pairs_bytes + WIDE_MOVE : extent.row_bytes, CACHE_LINE),
            thin_columns, extent.rows > 2 * whole->inner.height};
    }
    return thin;
}

static int rows_of(const dnt_source *thin, int plane) {
    return thin->planes[plane].thin_rows ? 2 * thin->inner.height : dnt_extent_of(thin, plane).rows;
}

static size_t bytes_before(const dnt_source *thin, int plane) {
    size_t bytes = 0;
    for (int earlier = 0; earlier < plane; earlier++)
        bytes += (size_t)thin->planes[earlier].pitch * rows_of(thin, earlier);
    return bytes;
}

size_t dnt_thinned_bytes(const dnt_source *thin) {
    return dnt_align(bytes_before(thin, dnt_plane_count(thin->format)));
}

void dnt_place_planes(dnt_source *thin, const void *memory) {
    for (int plane = 0; plane < dnt_plane_count(thin->format); plane++)
        thin->planes[plane].start = (const uint8_t *)memory + bytes_before(thin, plane);
}

size_t dnt_bytes_read(const dnt_source *whole, const dnt_source *thin) {
    return (size_t)dnt_extent_of(whole, 0).row_bytes * rows_of(thin, 0);
}

/* Some rows of one plane. */
typedef struct {
    const dnt_source *whole;
    dnt_element element;
    dnt_plane from, to;
    int row_bytes, first, end;
} band;

static const uint8_t *source_row(const band *b, int row) {
    if (b->to.thin_rows) {
        dnt_taps taps = dnt_source_rows(b->whole, row / 2);
        row = ((row % 2 ? taps.far : taps.near) + b->whole->top) >> b->element.shift_y;
    }
    return b->from.start + (size_t)row * b->from.pitch;
}

static uint8_t *target_row(const band *b, int row) {
    return (uint8_t *)b->to.start + (size_t)row * b->to.pitch;
}

/* The processor's own prefetching stops at each page, and at each gap between rows. */
static const uint8_t *row_to_prefetch(const band *b, int row) {
    return source_row(b, dnt_min(row + 1, b->end - 1));
}

/* The card reads the copy next, so it goes past the caches. That nearly doubles the rate of large
 * batches, since no line of the target is first read. */
static void copy_rows(const band *b) {
    for (int row = b->first; row < b->end; row++) {
        const uint8_t *from = source_row(b, row);
        uint8_t *to = target_row(b, row);
        int at = 0;
#ifdef __x86_64__
        for (const uint8_t *ahead = row_to_prefetch(b, row); at + CACHE_LINE <= b->row_bytes;
             at += CACHE_LINE) {
            __builtin_prefetch(ahead + at, 0, 2);
            for (int i = at; i < at + CACHE_LINE; i += sizeof(__m128i))
                _mm_stream_si128((__m128i *)(to + i), _mm_loadu_si128((const __m128i *)(from + i)));
        }
#endif
        memcpy(to + at, from + at, b->row_bytes - at);
    }
#ifdef __x86_64__
    _mm_sfence();
#endif
}

static inline void pick_elements(uint8_t *to, const uint8_t *from, const uint8_t *ahead,
                                 const int *offsets, int first, int end, size_t bytes) {
    for (int i = first; i < end; i++) {
        __builtin_prefetch(ahead + offsets[i], 0, 2);
        memcpy(to + i * bytes, from + offsets[i], bytes);
    }
}

/* For the input's columns [left, left + count). */
static void pick_columns(const band *b, int left, int count) {
    int offsets[2 * COLUMNS_AT_ONCE], bytes = b->element.bytes, wide = 0;
    for (int i = 0; i < 2 * count; i += 2) {
        dnt_taps taps = dnt_source_columns(b->whole, left + i / 2);
        offsets[i] = ((taps.near + b->whole->left) >> b->element.shift_x) * bytes;
        offsets[i + 1] = ((taps.far + b->whole->left) >> b->element.shift_x) * bytes;
        if (wide == i && offsets[i + 1] == offsets[i] + bytes &&
            offsets[i] + WIDE_MOVE <= b->row_bytes)
            wide += 2;
    }
    for (int row = b->first; row < b->end; row++) {
        const uint8_t *from = source_row(b, row), *ahead = row_to_prefetch(b, row);
        uint8_t *to = target_row(b, row) + 2 * (size_t)left * bytes;
        /* What a wide move writes too much, the next move replaces. */
        for (int i = 0; i < wide; i += 2) {
            __builtin_prefetch(ahead + offsets[i], 0, 2);
            memcpy(to + (size_t)i * bytes, from + offsets[i], WIDE_MOVE);
        }
        /* A size that the compiler knows makes each copy one move. */
        switch (bytes) {
        case 1: pick_elements(to, from, ahead, offsets, wide, 2 * count, 1); break;
        case 2: pick_elements(to, from, ahead, offsets, wide, 2 * count, 2); break;
        case 3: pick_elements(to, from, ahead, offsets, wide, 2 * count, 3); break;
        default: pick_elements(to, from, ahead, offsets, wide, 2 * count, 4);
        }
    }
}

void dnt_thin(const dnt_source *whole, const dnt_source *thin, int first, int end) {
    for (int plane = 0; plane < dnt_plane_count(whole->format); plane++) {
        int rows = rows_of(thin, plane), width = whole->inner.width;
        band b = {whole,
                  dnt_element_of(whole->format, plane),
                  whole->planes[plane],
                  thin->planes[plane],
                  dnt_extent_of(whole, plane).row_bytes,
                  rows * first / DNT_BANDS,
                  rows * end / DNT_BANDS};
        if (!b.to.thin_columns) copy_rows(&b);
        for (int left = 0; b.to.thin_columns && left < width; left += COLUMNS_AT_ONCE)
            pick_columns(&b, left, dnt_min(width - left, COLUMNS_AT_ONCE));
    }
}
