// Overlaps and products (see cpu/walk.py) of COLUMNS adjacent columns, row by row.
//
// For each neuron and column, the table holds the window count and whether the neuron fired, in
// COUNT_BITS each. Each word packs several columns, which one addition then serves. The cells of
// a TEAM of threads lie together, so that its part of the table stays in cache.
//
// A bin's spikes come in fours, each as its neuron's offset in the table, filled up with a neuron
// that never fires. That makes loops short and keeps four loads in flight.

#define PER_WORD (32 / COUNT_BITS)
#define WORDS (COLUMNS / PER_WORD)
#define STRIP (TEAM * COLUMNS)
#define LANE_MASK ((1u << COUNT_BITS) - 1)
#define FIRED TEAM  // cells from a neuron's counts to its spikes
#define NEURON (2 * TEAM)  // and to the next neuron's counts

typedef struct ALIGNED(4 * WORDS < 16 ? 4 * WORDS : 16) { uint word[WORDS]; } Cell;

// A row of Axis.bounds.
typedef struct ALIGNED(16) { int start, stop, trial_start, trial_stop; } Bounds;

typedef struct {
    int entered, left;  // the fours that have entered and left the window
    int overlaps[COLUMNS], products[COLUMNS];
} Walk;

// Where the cell of neuron 0 for a column of the tile lies.
DEVICE int cell_index(int col, int n_neurons)
{
    return col / STRIP * (n_neurons + 1) * NEURON + col % STRIP / COLUMNS;
}

DEVICE Cell sum_cells(INPUT(Cell) cells, INPUT(uint4) fours, int start, int stop)
{
    Cell sum;
    UNROLL for (int w = 0; w < WORDS; w++)
        sum.word[w] = 0;
    ROLLED for (int at = start; at < stop; at++) {
        uint4 four = fours[at];
        Cell a = cells[four.x], b = cells[four.y], c = cells[four.z], d = cells[four.w];
        UNROLL for (int w = 0; w < WORDS; w++)
            sum.word[w] += a.word[w] + b.word[w] + c.word[w] + d.word[w];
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
    Cell fired = sum_cells(cells + FIRED, fours, start, min(stop, start + most));
    UNROLL for (int col = 0; col < COLUMNS; col++)
        walk->overlaps[col] = LANE(fired, col);
    ROLLED for (start += most; start < stop; start += most) {
        fired = sum_cells(cells + FIRED, fours, start, min(stop, start + most));
        UNROLL for (int col = 0; col < COLUMNS; col++)
            walk->overlaps[col] += LANE(fired, col);
    }
    ROLLED do {
        Cell gain = sum_cells(cells, fours, enter, min(enter + fours_per_sum, walk->entered));
        Cell loss = sum_cells(cells, fours, leave, min(leave + fours_per_sum, walk->left));
        UNROLL for (int col = 0; col < COLUMNS; col++)
            walk->products[col] += LANE(gain, col) - LANE(loss, col);
        enter += fours_per_sum, leave += fours_per_sum;
    } while (enter < walk->entered || leave < walk->left);
}
