// The joint stages on a staged tile (see tiling.py), for a filter of LENGTH and WIDTH.
// Entry `place` of the ranking of pixel `p` lies at p * pixel_stride + place * place_stride.

CONSTANT uchar plan_rows[] = {PLAN_ROWS}, plan_cols[] = {PLAN_COLS};
CONSTANT int runs[] = {PLAN_RUNS};

// Unrolling turns the plan into fixed offsets, but would make the code of a large filter huge.
#if LENGTH * (2 * WIDTH + 1) * D <= 512
#define THROUGH_PLAN UNROLL
#else
#define THROUGH_PLAN ROLLED
#endif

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
                bool in_one_run = run <= BATCH && i / run == (i + gap) / run;
                if (in_one_run && (i / gap % 2 == 0) == (finer == 0))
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

DEVICE void extend(const KEY *from, KEY *ranking, INPUT(KEY) corner, int pitch, int run)
{
    UNROLL for (int place = 0; place < D; place++)
        ranking[place] = from[place];
    int stop = runs[run + 1];
    THROUGH_PLAN for (int at = runs[run]; at < stop; at += BATCH) {
        KEY batch[BATCH];
        UNROLL for (int i = 0; i < BATCH; i++) {
            batch[i] = -1;
            if (at + i < stop)
                batch[i] = (corner + plan_rows[at + i] * pitch)[plan_cols[at + i]];
        }
        sort_batch(batch);
        merge_batch(ranking, batch);
    }
}

// One thread ranks four pixels that follow each other along a diagonal.
KERNEL neighbors(INPUT(KEY) keys, int pitch, int rows, int cols, int lag,
                 OUTPUT(KEY) rankings, int pixel_stride, int place_stride)
{
    int group_row = THREAD / (cols + 3) * 4, group_col = THREAD % (cols + 3) - 3;
    if (group_row >= rows || group_row - group_col < lag)
        return;
    INPUT(KEY) corner = keys + group_row * pitch + group_col + 3;
    OPAQUE(corner);
    KEY core[D], pair[D], own[D];
    UNROLL for (int place = 0; place < D; place++)
        own[place] = -1;
    extend(own, core, corner, pitch, 0);
    THROUGH_PLAN for (int step = 0; step < 4; step++) {
        if (step % 2 == 0)
            extend(core, pair, corner, pitch, 1 + step / 2 * 3);
        extend(pair, own, corner, pitch, 2 + step + step / 2);
        int row = group_row + step, col = group_col + step;
        if (row < rows && col >= 0 && col < cols) {
            OUTPUT(KEY) out = rankings + (row * cols + col) * pixel_stride;
            UNROLL for (int place = 0; place < D; place++)
                out[(D - 1 - place) * place_stride] = own[place];
        }
    }
}

// Writes 1 - S in float64, and in float32 S itself, whose small values the host must not lose.
// The matrix spans the rows from `top` up to `bottom` and the columns from `left` up to `right`,
// counted from the corner of the first pixel's filter.
KERNEL order_statistics(INPUT(real) rankings, int rows, int cols, int lag, int top, int bottom,
                        int left, int right, real smallest_tail, OUTPUT(real) out)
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
    int n = entries_within(LENGTH, WIDTH, top - row, bottom - row, left - col, right - col);
#if DOUBLE
    out[THREAD] = joint_probability(tails, n);
#else
    out[THREAD] = tiny_survival(tails, n);
#endif
}
