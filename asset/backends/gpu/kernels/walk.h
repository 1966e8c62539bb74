// Overlaps and products (see cpu/walk.py) of COLUMNS adjacent columns, row by row.
//
// The table holds COUNT_BITS for each neuron and column: its window count, and in the top bit
// whether it fired. Each word packs several columns, which one addition then serves. The cells
// of a TEAM of threads lie together, so that its part of the table stays in the first cache.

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
    int entered, left;  // the spikes that have entered and left the window
    int overlaps[COLUMNS], products[COLUMNS];
} Walk;

// Where the cell of neuron 0 for a column of the tile lies; the next neuron's is TEAM further.
DEVICE int cell_index(int col, int n_neurons)
{
    return col / STRIP * n_neurons * TEAM + col % STRIP / COLUMNS;
}

DEVICE Cell sum_cells(INPUT(Cell) cells, INPUT(int) neurons, int start, int stop, int shift,
                      uint mask)
{
    Cell sum;
    UNROLL for (int w = 0; w < WORDS; w++)
        sum.word[w] = 0;
    _Pragma("unroll 2") for (int spike = start; spike < stop; spike++) {
        Cell cell = cells[(uint)neurons[spike] * TEAM];
        UNROLL for (int w = 0; w < WORDS; w++)
            sum.word[w] += cell.word[w] >> shift & mask;
    }
    return sum;
}

#define LANE(cell, col) \
    ((int)(cell.word[(col) / PER_WORD] >> (col) % PER_WORD * COUNT_BITS & LANE_MASK))

DEVICE void start_walk(Walk *walk, INPUT(int) indptr, Bounds first_row)
{
    walk->entered = walk->left = indptr[first_row.start];
    UNROLL for (int col = 0; col < COLUMNS; col++)
        walk->products[col] = 0;
}

DEVICE void walk_to(Walk *walk, int row, Bounds bounds, INPUT(int) indptr, INPUT(int) neurons,
                    INPUT(Cell) cells, int spikes_per_sum)
{
    int start = indptr[row], stop = indptr[row + 1];
    int enter = walk->entered, leave = walk->left;
    walk->entered = indptr[bounds.stop], walk->left = indptr[bounds.start];
    Cell fired = sum_cells(cells, neurons, start, min(stop, start + 255), COUNT_BITS - 1, LANE_ONES);
    UNROLL for (int col = 0; col < COLUMNS; col++)
        walk->overlaps[col] = LANE(fired, col);
    ROLLED for (start += 255; start < stop; start += 255) {
        fired = sum_cells(cells, neurons, start, min(stop, start + 255), COUNT_BITS - 1, LANE_ONES);
        UNROLL for (int col = 0; col < COLUMNS; col++)
            walk->overlaps[col] += LANE(fired, col);
    }
    ROLLED do {
        Cell gain = sum_cells(cells, neurons, enter, min(enter + spikes_per_sum, walk->entered), 0,
                              COUNT_MASK);
        Cell loss = sum_cells(cells, neurons, leave, min(leave + spikes_per_sum, walk->left), 0,
                              COUNT_MASK);
        UNROLL for (int col = 0; col < COLUMNS; col++)
            walk->products[col] += LANE(gain, col) - LANE(loss, col);
        enter += spikes_per_sum, leave += spikes_per_sum;
    } while (enter < walk->entered || leave < walk->left);
}
