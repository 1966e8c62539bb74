// Overlaps and products (see cpu/walk.py) of COLUMNS adjacent columns, row by row.
//
// The table holds COUNT_BITS for each neuron and column: its window count, and in the top bit
// whether it fired. Each word packs several columns, which one addition then serves. The cells
// of a TEAM of threads lie together, so that its part of the table stays in the first cache.
//
// A bin's spikes come in fours, each as its neuron's offset in the table, filled up with a neuron
// that never fires. That makes loops short and keeps four loads in flight.

#define PER_WORD (32 / COUNT_BITS)
#define WORDS (COLUMNS / PER_WORD)
#define STRIP (TEAM * COLUMNS)
#define LANE_MASK ((1u << COUNT_BITS) - 1)
#define LANE_ONES (0xffffffffu / LANE_MASK)
#define COUNT_MASK (LANE_ONES * (LANE_MASK >> 1))

typedef struct ALIGNED(4 * WORDS < 16 ? 4 * WORDS : 16) { uint word[WORDS]; } Cell;

// A row of Axis.bounds.
typedef struct ALIGNED(16) { int start, stop, trial_start, trial_stop; } Bounds;

typedef struct {
    int entered, left;  // the fours that have entered and left the window
    int overlaps[COLUMNS], products[COLUMNS];
} Walk;

// Where the cell of neuron 0 for a column of the tile lies; the next neuron's is TEAM further.
DEVICE int cell_index(int col, int n_neurons)
{
    return col / STRIP * (n_neurons + 1) * TEAM + col % STRIP / COLUMNS;
}

DEVICE Cell sum_cells(INPUT(Cell) cells, INPUT(uint4) fours, int start, int stop, int shift,
                      uint mask)
{
    Cell sum;
    UNROLL for (int w = 0; w < WORDS; w++)
        sum.word[w] = 0;
    ROLLED for (int at = start; at < stop; at++) {
        uint4 four = fours[at];
        Cell a = cells[four.x], b = cells[four.y], c = cells[four.z], d = cells[four.w];
        UNROLL for (int w = 0; w < WORDS; w++)
            sum.word[w] += (a.word[w] >> shift & mask) + (b.word[w] >> shift & mask)
                           + (c.word[w] >> shift & mask) + (d.word[w] >> shift & mask);
    }
    return sum;
}

#define LANE(cell, col) ((int)word_part(cell.word[(col) / PER_WORD], (col) % PER_WORD, COUNT_BITS))

DEVICE void start_walk(Walk *walk, INPUT(int) indptr, Bounds first_row)
{
    walk->entered = walk->left = indptr[first_row.start];
    UNROLL for (int col = 0; col < COLUMNS; col++)
        walk->products[col] = 0;
}

DEVICE void walk_to(Walk *walk, int row, Bounds bounds, INPUT(int) indptr, INPUT(uint4) fours,
                    INPUT(Cell) cells, int fours_per_sum)
{
    const int most = LANE_MASK / 4;
    int start = indptr[row], stop = indptr[row + 1];
    int enter = walk->entered, leave = walk->left;
    walk->entered = indptr[bounds.stop], walk->left = indptr[bounds.start];
    Cell fired = sum_cells(cells, fours, start, min(stop, start + most), COUNT_BITS - 1, LANE_ONES);
    UNROLL for (int col = 0; col < COLUMNS; col++)
        walk->overlaps[col] = LANE(fired, col);
    ROLLED for (start += most; start < stop; start += most) {
        fired = sum_cells(cells, fours, start, min(stop, start + most), COUNT_BITS - 1, LANE_ONES);
        UNROLL for (int col = 0; col < COLUMNS; col++)
            walk->overlaps[col] += LANE(fired, col);
    }
    ROLLED do {
        Cell gain = sum_cells(cells, fours, enter, min(enter + fours_per_sum, walk->entered), 0,
                              COUNT_MASK);
        Cell loss = sum_cells(cells, fours, leave, min(leave + fours_per_sum, walk->left), 0,
                              COUNT_MASK);
        UNROLL for (int col = 0; col < COLUMNS; col++)
            walk->products[col] += LANE(gain, col) - LANE(loss, col);
        enter += fours_per_sum, leave += fours_per_sum;
    } while (enter < walk->entered || leave < walk->left);
}
