/* Copies of a frame that hold only what the resize reads, which is at most two rows and two columns
 * for each of the input's. A 1080p frame shrinks to a fifth, and no copy grows with its frame. */
#pragma once
#include "engine/frame.h"

/* The copy's layout. Its planes have no start yet. */
dnt_source dnt_thinned(const dnt_source *whole);
/* Every plane starts on a cache line. */
size_t dnt_thinned_bytes(const dnt_source *thin);
void dnt_place_planes(dnt_source *thin, const void *memory);

/* Fills in bands [first, end) of a copy, out of DNT_BANDS. */
enum { DNT_BANDS = 32 };
void dnt_thin(const dnt_source *whole, const dnt_source *thin, int first, int end);
/* About how many of the frame's bytes that touches. */
size_t dnt_bytes_read(const dnt_source *whole, const dnt_source *thin);
