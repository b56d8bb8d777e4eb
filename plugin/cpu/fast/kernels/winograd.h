/* The transforms of F(4x4, 3x3), by the points 0, +-NEAR, +-FAR and infinity. The textbook's 1 and
 * 2 give several times the rounding error. Each is a transform of columns, and then one of rows.
 *
 * The filter is transformed each time that it is used, so its divisors go with the output's. */
#pragma once
#include "cpu/fast/kernels/vector.h"

static const float NEAR = 0.625f, FAR = 1.5f;

INLINE vector plus(vector sum, float factor, vector term) {
    return multiply_add(splat(factor), term, sum);
}

INLINE void input_line(const vector d[DNT_CELL_SIDE], vector out[DNT_CELL_SIDE]) {
    float near2 = NEAR * NEAR, far2 = FAR * FAR;
    vector even = plus(d[4], -far2, d[2]), odd = plus(d[3], -far2, d[1]);
    out[1] = plus(even, NEAR, odd);
    out[2] = plus(even, -NEAR, odd);
    even = plus(d[4], -near2, d[2]);
    odd = plus(d[3], -near2, d[1]);
    out[3] = plus(even, FAR, odd);
    out[4] = plus(even, -FAR, odd);
    out[0] = plus(plus(d[4], -near2 - far2, d[2]), near2 * far2, d[0]);
    out[5] = plus(plus(d[5], -near2 - far2, d[3]), near2 * far2, d[1]);
}

static void transform_input(float *const cells[DNT_CELLS], int first, int end, float *target,
                            size_t cell_step) {
    for (int c = first; c < end; c += LANES, target += LANES) {
        vector columns[DNT_CELL_SIDE][DNT_CELL_SIDE], line[DNT_CELL_SIDE], out[DNT_CELL_SIDE];
        for (int x = 0; x < DNT_CELL_SIDE; x++) {
            UNROLLED_FOR (y, DNT_CELL_SIDE)
                line[y] = load_channels(cells[y * DNT_CELL_SIDE + x] + c, end - c);
            input_line(line, columns[x]);
        }
        for (int y = 0; y < DNT_CELL_SIDE; y++) {
            UNROLLED_FOR (x, DNT_CELL_SIDE)
                line[x] = columns[x][y];
            input_line(line, out);
            UNROLLED_FOR (x, DNT_CELL_SIDE)
                store(target + (y * DNT_CELL_SIDE + x) * cell_step, out[x]);
        }
    }
}

/* The taps as a polynomial's coefficients, at a point. */
INLINE vector evaluate(vector first, vector second, vector third, float point) {
    return plus(plus(first, point * point, third), point, second);
}

INLINE void store_filter_row(const vector g[3], float *cell, size_t cell_step) {
    const float points[] = {NEAR, -NEAR, FAR, -FAR};
    store(cell, g[0]);
    UNROLLED_FOR (i, 4)
        store(cell + (i + 1) * cell_step, evaluate(g[0], g[1], g[2], points[i]));
    store(cell + 5 * cell_step, g[2]);
}

static void transform_filter(const float *weights, size_t tap_step, int floats, int row,
                             float *target, size_t cell_step) {
    bool is_outer = row == 0 || row == DNT_CELL_SIDE - 1;
    float point = (row <= 2 ? NEAR : FAR) * (row % 2 ? 1.0f : -1.0f);
    if (row == DNT_CELL_SIDE - 1) weights += 6 * tap_step;
    for (int i = 0; i < floats; i += LANES) {
        vector g[3];
        UNROLLED_FOR (x, 3) {
            const float *tap = weights + x * tap_step + i;
            g[x] = is_outer ? load(tap)
                            : evaluate(load(tap), load(tap + 3 * tap_step),
                                       load(tap + 6 * tap_step), point);
        }
        store_filter_row(g, target + i, cell_step);
    }
}

INLINE void output_line(const vector m[DNT_CELL_SIDE], vector out[DNT_TILE_SIDE]) {
    double near2 = NEAR * NEAR, far2 = FAR * FAR;
    vector near_even = (m[1] + m[2]) * (float)(0.5 / near2 / (near2 - far2)),
           near_odd = (m[1] - m[2]) * (float)(0.5 / NEAR / (near2 - far2)),
           far_even = (m[3] + m[4]) * (float)(0.5 / far2 / (far2 - near2)),
           far_odd = (m[3] - m[4]) * (float)(0.5 / FAR / (far2 - near2));
    out[0] = plus(near_even + far_even, (float)(1 / near2 / far2), m[0]);
    out[1] = near_odd + far_odd;
    out[2] = plus((float)near2 * near_even, (float)far2, far_even);
    out[3] = plus(plus(m[5], (float)near2, near_odd), (float)far2, far_odd);
}

static void transform_output(const float *cells, size_t cell_step, const float *biases,
                             int channels, dnt_area result) {
    for (int c = 0; c < channels; c += LANES) {
        vector columns[DNT_CELL_SIDE][DNT_TILE_SIDE], line[DNT_CELL_SIDE], out[DNT_TILE_SIDE];
        UNROLLED_FOR (x, DNT_CELL_SIDE) {
            UNROLLED_FOR (y, DNT_CELL_SIDE)
                line[y] = load(cells + (y * DNT_CELL_SIDE + x) * cell_step + c);
            output_line(line, columns[x]);
        }
        UNROLLED_FOR (y, DNT_TILE_SIDE) {
            UNROLLED_FOR (x, DNT_CELL_SIDE)
                line[x] = columns[x][y];
            output_line(line, out);
            UNROLLED_FOR (x, DNT_TILE_SIDE)
                store(dnt_area_from(result, x, y, c).start, out[x] + load(biases + c));
        }
    }
}
