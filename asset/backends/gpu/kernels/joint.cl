// The joint stages on a staged tile (see tiling.py), and the second stage on rows of values.
// Entry `place` of the ranking of pixel `p` lies at p * pixel_stride + place * place_stride.

#define BATCH (D < 4 ? 2 : D < 8 ? 4 : 8)
#define SPAN (D <= 1 ? 1 : D <= 2 ? 2 : D <= 4 ? 4 : D <= 8 ? 8 : D <= 16 ? 16 : D <= 32 ? 32 : 64)

DEVICE void put_in_order(KEY *first, KEY *second)
{
    KEY a = *first, b = *second;
    *first = b > a ? b : a;
    *second = b > a ? a : b;
}

// Batcher's odd-even merge sort, largest first.
DEVICE void sort_batch(KEY *batch)
{
    UNROLL for (int level = 0; level < 3; level++)
        UNROLL for (int finer = 0; finer <= level; finer++)
            UNROLL for (int i = 0; i < BATCH; i++) {
                int run = 2 << level, gap = 1 << (level - finer);
                if (run <= BATCH && i / run == (i + gap) / run && (i / gap % 2 == 0) == (finer == 0))
                    put_in_order(batch + i, batch + i + gap);
            }
}

// Takes far fewer comparisons than sinking each key of the batch on its own.
DEVICE void merge_batch(KEY *ranking, const KEY *batch)
{
    // Now the ranking holds the D largest, first falling and then rising.
    UNROLL for (int i = 0; i < BATCH && i < D; i++)
        ranking[D - 1 - i] = batch[i] > ranking[D - 1 - i] ? batch[i] : ranking[D - 1 - i];
    // A bitonic merge over SPAN places, as if infinities filled those before the ranking.
    UNROLL for (int level = 5; level >= 0; level--)
        UNROLL for (int i = 0; i < D; i++)
            if (1 << level < SPAN && !((i + SPAN - D) & 1 << level))
                put_in_order(ranking + i, ranking + i + (1 << level));
}

DEVICE void extend(const KEY *from, KEY *ranking, INPUT(KEY) corner, int pitch,
                   INPUT(int2) plan, INPUT(int) run)
{
    UNROLL for (int place = 0; place < D; place++)
        ranking[place] = from[place];
    int stop = run[1];
    ROLLED for (int at = run[0]; at < stop; at += BATCH) {
        KEY batch[BATCH];
        UNROLL for (int i = 0; i < BATCH; i++) {
            batch[i] = -1;
            if (at + i < stop)
                batch[i] = corner[plan[at + i].x * pitch + plan[at + i].y];
        }
        sort_batch(batch);
        merge_batch(ranking, batch);
    }
}

// One thread ranks four pixels that follow each other along a diagonal.
KERNEL neighbors(INPUT(KEY) keys, int pitch, INPUT(int2) plan, INPUT(int) runs, int rows, int cols,
                 int lag, OUTPUT(KEY) rankings, int pixel_stride, int place_stride)
{
    int group_row = THREAD / (cols + 3) * 4, group_col = THREAD % (cols + 3) - 3;
    if (group_row >= rows || group_row - group_col < lag)
        return;
    INPUT(KEY) corner = keys + group_row * pitch + group_col + 3;
    OPAQUE(corner);
    KEY core[D], pair[D], own[D];
    UNROLL for (int place = 0; place < D; place++)
        own[place] = -1;
    extend(own, core, corner, pitch, plan, runs);
    ROLLED for (int step = 0; step < 4; step++) {
        if (step % 2 == 0)
            extend(core, pair, corner, pitch, plan, runs + 1 + step / 2 * 3);
        extend(pair, own, corner, pitch, plan, runs + 2 + step + step / 2);
        int row = group_row + step, col = group_col + step;
        if (row < rows && col >= 0 && col < cols) {
            OUTPUT(KEY) out = rankings + (row * cols + col) * pixel_stride;
            UNROLL for (int place = 0; place < D; place++)
                out[(D - 1 - place) * place_stride] = own[place];
        }
    }
}

DEVICE void read_tails(INPUT(real) ranking, int place_stride, real smallest_tail, real *tails)
{
    UNROLL for (int place = 0; place < D; place++)
        tails[place] = fmax(-ranking[(D - 1 - place) * place_stride], smallest_tail);
}

// Writes 1 - S in float64, and in float32 S itself, whose small values the host must not lose.
// The matrix spans the rows from `top` up to `bottom` and the columns from `left` up to `right`,
// counted from the corner of the first pixel's filter.
KERNEL order_statistics(INPUT(real) rankings, int rows, int cols, int lag, int length, int width,
                        int top, int bottom, int left, int right, real smallest_tail,
                        OUTPUT(real) out)
{
    int row = THREAD / cols, col = THREAD % cols;
    if (row >= rows)
        return;
    if (row - col < lag) {
        out[THREAD] = !DOUBLE;
        return;
    }
    real tails[D];
    read_tails(rankings + THREAD, rows * cols, smallest_tail, tails);
    int n = entries_within(length, width, top - row, bottom - row, left - col, right - col);
#if DOUBLE
    out[THREAD] = joint_probability(tails, n);
#else
    out[THREAD] = tiny_survival(tails, n);
#endif
}

KERNEL survival(INPUT(real) rankings, INPUT(int) n, int rows, OUTPUT(real) out)
{
    if (THREAD >= rows)
        return;
    real tails[D], chance = 0;
    read_tails(rankings + THREAD * D, 1, 0, tails);
#if DOUBLE
    chance = 1 - joint_probability(tails, n[THREAD]);
#endif
    out[THREAD] = chance * 1000 < 1 ? tiny_survival(tails, n[THREAD]) : chance;
}
