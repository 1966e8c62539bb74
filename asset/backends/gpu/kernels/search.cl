// The search of one tile, for a filter of LENGTH and WIDTH: tabulate, scan, screen, verify.
//
// A tile with its margins spans the rows from `top` up to `bottom`, and `strips` strips of
// columns from `left` on. A team walks `height` rows of one strip. Teams of one strip are
// numbered together, so that the threads of a block read the same part of the table.

#define BEFORE (LENGTH / 2)
#define AFTER ((LENGTH - 1) / 2)

typedef struct ALIGNED(COLUMNS) { uint word[COLUMNS / 4]; } LevelCell;

// Where the cell with a pixel's level lies. The cells of STACK rows lie together, so that a
// filter touches few of the memory's bursts: fetching those is what bounds the screen.
DEVICE int level_cell(int row, int col, int strips)
{
    return ((uint)row / STACK * (strips * TEAM) + (uint)col / COLUMNS) * STACK + (uint)row % STACK;
}

// One thread adds the spikes of one bin to one word of their neurons' rows of a zeroed table.
KERNEL tabulate(INPUT(int) indptr, INPUT(int) offsets, INPUT(Bounds) bounds, int n_neurons,
                int first_bin, int stop_bin, int words_per_bin, int left, int strips,
                COUNTER table)
{
    int bin = first_bin + THREAD / words_per_bin;
    if (bin >= stop_bin)
        return;
    int start = max(bounds[bin].start - left, 0);
    int stop = min(bounds[bin].stop - left, strips * STRIP);
    int col = (start / PER_WORD + THREAD % words_per_bin) * PER_WORD;
    uint counted = 0, fired = 0;
    for (int lane = 0; lane < PER_WORD; lane++) {
        counted |= (uint)(start <= col + lane && col + lane < stop) << lane * COUNT_BITS;
        fired |= (uint)(col + lane == bin - left) << lane * COUNT_BITS;
    }
    int word = cell_index(col, n_neurons) * WORDS + col % COLUMNS / PER_WORD;
    for (int64 at = 4 * (int64)indptr[bin]; counted && at < 4 * (int64)indptr[bin + 1]; at++) {
        if (offsets[at] == n_neurons * NEURON)
            return;
        atomic_add(table + word + offsets[at] * WORDS, counted);
        if (fired)
            atomic_add(table + word + (offsets[at] + FIRED) * WORDS, fired);
    }
}

// Writes every pixel's level. Each thread lists its rows that hold a candidate, as the row
// and a bit for each column, and needs no atomics for that.
KERNEL scan(INPUT(int) indptr, INPUT(uint4) fours, INPUT(Bounds) bounds_x, int n_rows,
            INPUT(Bounds) bounds_y, int n_cols, INPUT(int) first, INPUT(int) stop,
            INPUT(Cell) table, int n_neurons, int fours_per_sum,
            INPUT(uchar) level_table, int mean_columns,
            int top, int bottom, int left, int strips, int height,
            OUTPUT(LevelCell) levels, OUTPUT(uint) lists, OUTPUT(int) list_lengths)
{
    int bands = (bottom - top + height - 1) / height, team = THREAD / TEAM, lane = THREAD % TEAM;
    int strip = team / bands, start = top + team % bands * height;
    int end = min(start + height, bottom);
    if (strip >= strips)
        return;
    int strip_left = left + strip * STRIP, col = strip * STRIP + lane * COLUMNS, listed = 0;
    if (strip_left + STRIP + BEFORE > first[max(start - AFTER, 0)]
        && strip_left - AFTER < stop[min(end + BEFORE, n_rows) - 1]) {
        float scales[COLUMNS];
        UNROLL for (int c = 0; c < COLUMNS; c++) {
            Bounds window = bounds_y[min(left + col + c, n_cols - 1)];
            scales[c] = MEAN_DISCOUNT / (window.stop - window.start);
        }
        INPUT(Cell) cells = table + cell_index(col, n_neurons);
        OPAQUE(cells);
        Walk walk;
        start_walk(&walk, indptr, bounds_x[start]);
        int window_length = 0;
        float row_scale = 0;
        ROLLED for (int row = start; row < end; row++) {
            Bounds bounds = bounds_x[row];
            walk_to(&walk, row, bounds, indptr, fours, cells, fours_per_sum);
            if (bounds.stop - bounds.start != window_length)
                window_length = bounds.stop - bounds.start, row_scale = 1.0f / window_length;
            LevelCell graded;
            uint any = 0;
            UNROLL for (int w = 0; w < COLUMNS / 4; w++) {
                graded.word[w] = 0;
                UNROLL for (int c = 4 * w; c < 4 * w + 4; c++) {
                    int bits = float_bits(walk.products[c] * row_scale * scales[c]);
                    int column = max(min((bits >> MEAN_SHIFT) - MEAN_OFFSET, mean_columns - 1), 0);
                    uint level = level_table[(uint)(walk.overlaps[c] * mean_columns + column)];
                    graded.word[w] += level << c % 4 * 8;
                }
                any |= graded.word[w];
            }
            levels[level_cell(row - top, col, strips)] = graded;
            if (any & 0x80808080u) {  // the top bit of a level marks a candidate
                uint entry = (uint)(row - start) << COLUMNS;
                UNROLL for (int w = 0; w < COLUMNS / 4; w++)
                    entry |= (graded.word[w] & 0x80808080u) * 0x00204081u >> 28 << 4 * w;
                lists[(team * height + listed++) * TEAM + lane] = entry;
            }
        }
    }
    list_lengths[THREAD] = listed;
}

// The part of a pixel's filter that lies in its trials, counted from the filter's corner.
typedef struct { int row, row_stop, col, col_stop; } Cut;

DEVICE Cut cut_filter(int row, Bounds x, int col, Bounds y)
{
    Cut cut = {max(x.trial_start - row + BEFORE, 0), min(x.trial_stop - row + BEFORE, LENGTH),
               max(y.trial_start - col + BEFORE, 0), min(y.trial_stop - col + BEFORE, LENGTH)};
    return cut;
}

// Scattered loads cost the same whatever their size, so levels are read eight at a time.
DEVICE uint64 eight_levels(INPUT(uint64) levels, int row, int col, int strips)
{
    uint64 part[2];
    UNROLL for (int i = 0; i < 2; i++, col += 8)
        part[i] = levels[level_cell(row, col, strips) * (COLUMNS / 8) + (uint)col % COLUMNS / 8];
    return part[0] >> (col & 7) * 8 | part[1] << 1 << (63 - (col & 7) * 8);
}

// `row` and `col` place the filter's corner in the tile.
DEVICE bool may_pass(INPUT(uint64) levels, int row, int col, int strips, Cut cut,
                     INPUT(real) floors, real bound)
{
    int ranking[D];
    UNROLL for (int place = 0; place < D; place++)
        ranking[place] = 0;
    int n = entries_within(LENGTH, WIDTH, cut.row, cut.row_stop, cut.col, cut.col_stop);
#if LENGTH * (2 * WIDTH + 1) * D <= 1024 && WIDTH < 4
    if (n == entries_within(LENGTH, WIDTH, 0, LENGTH, 0, LENGTH)) {
        UNROLL for (int a = 0; a < LENGTH; a++) {
            int start = a > WIDTH ? a - WIDTH : 0;
            uint64 eight = eight_levels(levels, row + a, col + start, strips);
            UNROLL for (int b = 0; b <= 2 * WIDTH; b++)
                if (start + b <= a + WIDTH && start + b < LENGTH)
                    RANK(int, ranking, (int)word_part((uint)(eight >> b / 4 * 32), b % 4, 8));
        }
    } else
#endif
    {
        ROLLED for (int a = cut.row; a < cut.row_stop; a++) {
            int start = max(cut.col, a - WIDTH), stop = min(cut.col_stop, a + WIDTH + 1);
            uint64 eight = 0;
            ROLLED for (int b = start; b < stop; b++, eight >>= 8) {
                if ((b - start) % 8 == 0)
                    eight = eight_levels(levels, row + a, col + b, strips);
                RANK(int, ranking, (int)(eight & 255));
            }
        }
    }
    real tails[D];
    UNROLL for (int place = 0; place < D; place++)
        tails[place] = floors[ranking[place]];
#if DOUBLE
    return joint_probability(tails, n) > bound;
#else
    return tiny_survival(tails, n) < bound;
#endif
}

// Returns false once the list is full. Its count then tells the host to try again on less.
DEVICE bool append(COUNTER count, OUTPUT(int2) pixels, int capacity, int row, int col)
{
    uint at = atomic_add(count, 1u);
    if (at < (uint)capacity)
        pixels[at].x = row, pixels[at].y = col;
    return at < (uint)capacity;
}

// Keeps the candidates in the rectangle `inner` that pass the joint test on their levels.
// The threads of a team take turns on all of the team's lists, to share them evenly.
KERNEL screen(INPUT(Bounds) bounds_x, INPUT(Bounds) bounds_y, INPUT(int) first, INPUT(int) stop,
              int top, int bottom, int left, int strips, int height,
              int inner_top, int inner_bottom, int inner_left, int inner_right,
              INPUT(uint64) levels, INPUT(uint) lists, INPUT(int) list_lengths,
              int first_team, int stop_team, INPUT(real) floors, real bound,
              COUNTER count, OUTPUT(int2) survivors, int capacity)
{
    int bands = (bottom - top + height - 1) / height, team = first_team + THREAD / TEAM;
    if (team >= stop_team)
        return;
    int owner = 0, item = THREAD % TEAM - TEAM, row = 0;
    uint columns = 0;
    for (;;) {
        if (!columns) {
            for (item += TEAM; owner < TEAM && item >= list_lengths[team * TEAM + owner]; owner++)
                item -= list_lengths[team * TEAM + owner];
            if (owner == TEAM)
                return;
            uint entry = lists[(team * height + item) * TEAM + owner];
            row = top + team % bands * height + (entry >> COLUMNS);
            columns = entry & ((1u << COLUMNS) - 1);
        }
        int bit = 31 - leading_zeros(columns);
        int col = left + team / bands * STRIP + owner * COLUMNS + bit;
        columns ^= 1u << bit;
        if (row >= inner_top && row < inner_bottom && col >= max(inner_left, first[row])
            && col < min(inner_right, stop[row])) {
            Cut cut = cut_filter(row, bounds_x[row], col, bounds_y[col]);
            if (may_pass(levels, row - BEFORE - top, col - BEFORE - left, strips, cut, floors, bound)
                && !append(count, survivors, capacity, row, col))
                return;
        }
    }
}

#if DOUBLE
// One thread computes the exact probabilities in one survivor's filter, and both stages on them.
KERNEL verify(INPUT(int) indptr, INPUT(uint4) fours, INPUT(Bounds) bounds_x,
              INPUT(Bounds) bounds_y, INPUT(Cell) table, int n_neurons, int fours_per_sum,
              int left, INPUT(int2) survivors, int first_survivor, int stop_survivor,
              double smallest_tail, double pmat_threshold, double jmat_threshold,
              COUNTER count, OUTPUT(int2) found, int capacity)
{
    if (THREAD >= stop_survivor - first_survivor)
        return;
    int2 pixel = survivors[first_survivor + THREAD];
    int top = pixel.x - BEFORE, side = pixel.y - BEFORE - left;
    Cut cut = cut_filter(pixel.x, bounds_x[pixel.x], pixel.y, bounds_y[pixel.y]);
    double ranking[D], centre = 0;
    UNROLL for (int place = 0; place < D; place++)
        ranking[place] = 0;
    int first_col = (side + cut.col) / COLUMNS * COLUMNS;
    for (int col = first_col; col < side + cut.col_stop; col += COLUMNS) {
        int a = max(cut.row, col - side - WIDTH);
        int a_stop = min(cut.row_stop, col - side + COLUMNS + WIDTH);
        Walk walk;
        if (a < a_stop)
            start_walk(&walk, indptr, bounds_x[top + a]);
        ROLLED for (; a < a_stop; a++) {
            Bounds x = bounds_x[top + a];
            walk_to(&walk, top + a, x, indptr, fours, table + cell_index(col, n_neurons),
                    fours_per_sum);
            // Copies, since the index below varies and would push the walk out of registers.
            int overlaps[COLUMNS], products[COLUMNS];
            UNROLL for (int c = 0; c < COLUMNS; c++)
                overlaps[c] = walk.overlaps[c], products[c] = walk.products[c];
            int b_stop = min(min(cut.col_stop, a + WIDTH + 1), col - side + COLUMNS);
            ROLLED for (int b = max(max(cut.col, a - WIDTH), col - side); b < b_stop; b++) {
                if (overlaps[side + b - col] == 0)
                    continue;
                Bounds y = bounds_y[left + side + b];
                double mean = products[side + b - col]
                              / ((double)(x.stop - x.start) * (double)(y.stop - y.start));
                double chance = poisson_below(overlaps[side + b - col], mean);
                if (a == BEFORE && b == BEFORE)
                    centre = chance;
                RANK(double, ranking, chance);
            }
        }
    }
    double tails[D];
    UNROLL for (int place = 0; place < D; place++)
        tails[place] = fmax(1 - ranking[place], smallest_tail);
    int n = entries_within(LENGTH, WIDTH, cut.row, cut.row_stop, cut.col, cut.col_stop);
    if (centre > pmat_threshold && joint_probability(tails, n) > jmat_threshold)
        append(count, found, capacity, pixel.x, pixel.y);
}
#endif
