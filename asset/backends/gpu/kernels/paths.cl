// The likeliest paths through motifs. The scores of a bin count from being off before it, and its
// margin is by how much being off after it is better.

// The fields of a decoding but its pieces. Each array is given by its offset in `data`.
typedef struct {
    int DECODING_FIELDS, size, n_speeds, n_rows;
} Decoding;

// `first` counts in its decoding's arrays. The others are offsets in the buffers of all pieces.
typedef struct {
    int decoding, first, n_bins, bins, table, cells;
} Piece;

// Speeds whose cells are loaded before any is stored, so that the loads overlap.
#define BATCH 8

// `data` starts with the pieces.
#define READ_PIECE(number)                                  \
    Piece piece = ((SCRATCH(const Piece))data)[number];     \
    Decoding job = *(SCRATCH(const Decoding))(data + piece.decoding)

DEVICE int move(int speed, int t)
{
    int before = speed * (t & ((1 << SPEED_SHIFT) - 1)) + (1 << (SPEED_SHIFT - 1));
    return ((before + speed) >> SPEED_SHIFT) - (before >> SPEED_SHIFT);
}

// `x` is at most one period out.
DEVICE int wrapped(int x, int period)
{
    return x < 0 ? x + period : x >= period ? x - period : x;
}

DEVICE uint entering(int entry, int opening, int t, uint margin)
{
    return OFF + margin - (t ? entry : min(entry, opening));
}

// `team` threads serve a piece.
KERNEL tabulate_gains(INPUT(int) data, int n_pieces, int team, OUTPUT(uint) gains)
{
    if (THREAD / team >= n_pieces)
        return;
    READ_PIECE(THREAD / team);
    for (int64 cell = THREAD % team; cell < (int64)piece.n_bins * job.size; cell += team) {
        int t = piece.first + cell / job.size, x = cell % job.size, table = data[job.tables + t];
        uint gain = -(uint)data[job.totals + t] * data[job.norms + table * job.size + x];
        for (int spike = data[job.indptr + t]; spike < data[job.indptr + t + 1]; spike++) {
            int64 row = table * job.n_rows + data[job.rows + spike];
            gain += (uint)data[job.weights + spike] * data[job.lifts + row * job.size + x];
        }
        gains[piece.table + cell] = gain;
    }
}

// A block takes one piece through the bins from `start` to `stop`. Each speed has a ring of cells
// that turns with it, so a path keeps its cell. A line's ring has CHUNK more positions, which end
// the paths that run off it. The cells are in shared memory, unless SHARED_CELLS is 0.
KERNEL advance_paths(INPUT(int) data, INPUT(uint) gains, int start, int stop,
                     SCRATCH(uint) all_cells, OUTPUT(uint) bests, OUTPUT(uint) margins)
{
    SHARED int turns[2][MAX_SPEEDS], costs[MAX_SPEEDS];
    // A bin's margin is cleared, raised and read between different barriers.
    SHARED uint tops[4];
    READ_PIECE(BLOCK);
    SCRATCH(uint) saved = all_cells + piece.cells;
#if SHARED_CELLS
    SHARED uint cells[SHARED_CELLS];
#else
    SCRATCH(uint) cells = saved;
#endif
    stop = min(stop, piece.n_bins);
    if (start >= stop)
        return;
    int period = job.size + (job.is_cycle ? 0 : CHUNK), pause = job.n_speeds - 1;
    for (int j = THREAD_IN_BLOCK; j <= pause; j += BLOCK_SIZE) {
        int64 way = (int64)data[job.speeds + j] * (start + 1) + (1 << (SPEED_SHIFT - 1));
        turns[start & 1][j] = wrapped((way >> SPEED_SHIFT) % period, period);
        costs[j] = data[job.speed_costs + j];
    }
    for (int cell = THREAD_IN_BLOCK; cell < job.n_speeds * period; cell += BLOCK_SIZE)
        cells[cell] = start ? saved[cell] : 0;
    if (!THREAD_IN_BLOCK)
        tops[start & 3] = 0;
    uint margin = start ? margins[piece.bins + start - 1] : 0;
    // A thread's first gain is loaded a bin early, which hides the wait for it.
    INPUT(uint) own_gains = gains + piece.table + min(THREAD_IN_BLOCK, job.size - 1);
    uint early = own_gains[(int64)start * job.size];
    BARRIER;
    for (int t = start; t < stop; t++) {
        uint top = OFF, own_gain = early;
        early = own_gains[(int64)min(t + 1, stop - 1) * job.size];
        for (int x = THREAD_IN_BLOCK; x < job.size; x += BLOCK_SIZE) {
            int64 here = piece.table + (int64)t * job.size + x;
            uint gain = (x < BLOCK_SIZE ? own_gain : gains[here]) - margin;
            uint changing = t ? bests[here - job.size] - job.change : 0;
            uint opened = max(changing, entering(data[job.entries + x], job.opening, t, margin));
            uint best = max(cells[pause * period + x], opened - costs[pause]);
            best -= margin + job.waiting;
            cells[pause * period + x] = best;
            for (int batch = 0; batch < pause; batch += BATCH) {
                uint places[BATCH], going[BATCH];
                UNROLL for (int k = 0; k < BATCH; k++) {
                    int j = min(batch + k, pause - 1);
                    uint place = x - turns[t & 1][j];
                    places[k] = j * period + min(place, place + period);
                    going[k] = max(cells[places[k]], opened - costs[j]) + gain;
                }
                UNROLL for (int k = 0; k < BATCH; k++) {
                    cells[places[k]] = going[k];
                    best = max(best, going[k]);
                }
            }
            bests[here] = best;
            top = max(top, best - (t + 1 < piece.n_bins ? data[job.exits + x] : 0));
        }
        if (top > OFF)
            atomic_max(tops + (t & 3), top - OFF);
        if (!THREAD_IN_BLOCK)
            tops[(t + 1) & 3] = 0;
        // The last threads have the fewest positions.
        for (int j = BLOCK_SIZE - 1 - THREAD_IN_BLOCK; j < pause; j += BLOCK_SIZE) {
            int turn = turns[t & 1][j];
            for (int x = job.size; x < period; x++)
                cells[j * period + wrapped(x - turn, period)] = 0;
            turns[~t & 1][j] = wrapped(turn + move(data[job.speeds + j], t + 1), period);
        }
        BARRIER;
        margin = tops[t & 3];
        if (!THREAD_IN_BLOCK)
            margins[piece.bins + t] = margin;
    }
    if (SHARED_CELLS && stop < piece.n_bins)
        for (int cell = THREAD_IN_BLOCK; cell < job.n_speeds * period; cell += BLOCK_SIZE)
            saved[cell] = cells[cell];
}

// The first of `team` threads serves a piece: pieces in one warp would wait for each other. No
// choice was stored: a segment starts where going back along it meets its first score.
KERNEL trace_paths(INPUT(int) data, int n_pieces, int team, INPUT(uint) gains, INPUT(uint) bests,
                   INPUT(uint) margins, OUTPUT(int) states)
{
    if (THREAD % team || THREAD / team >= n_pieces)
        return;
    READ_PIECE(THREAD / team);
    gains += piece.table, bests += piece.table, margins += piece.bins, states += piece.bins;
    int x = -1, alive[MAX_SPEEDS], places[MAX_SPEEDS];
    uint scores[MAX_SPEEDS];
    for (int t = piece.n_bins - 1; t >= 0;) {
        if (x < 0 && !margins[t]) {
            states[t--] = -1;
            continue;
        }
        int64 row = (int64)t * job.size;
        if (x < 0) {
            _Pragma("unroll 8") for (int place = job.size - 1; place >= 0; place--) {
                int leaving = t + 1 < piece.n_bins ? data[job.exits + place] : 0;
                x = bests[row + place] - leaving == OFF + margins[t] ? place : x;
            }
        }
        int end = t, n_alive = job.n_speeds, index = 0, flags = 0;
        for (int j = 0; j < n_alive; j++)
            alive[j] = j, places[j] = x, scores[j] = bests[row + x];
        for (; t >= 0 && !flags; t--, row -= job.size) {
            uint margin = t ? margins[t - 1] : 0;
            int kept = 0;
            for (int k = 0; k < n_alive && !flags; k++) {
                int j = alive[k], place = places[k], speed = data[job.speeds + j];
                int source = place - move(speed, t), next = wrapped(source, job.size);
                uint changing = t ? bests[row - job.size + place] - job.change : 0;
                uint most = t ? bests[row - job.size + next] : 0;
                uint score = scores[k] + margin - (speed ? gains[row + place] : -job.waiting);
                uint opened = score + data[job.speed_costs + j];
                if (opened == entering(data[job.entries + place], job.opening, t, margin))
                    index = j, flags = STARTS_SEGMENT | ENTERS;
                else if (opened == changing)
                    index = j, flags = STARTS_SEGMENT;
                else if (score <= most && (job.is_cycle || source == next))
                    alive[kept] = j, places[kept] = next, scores[kept++] = score;
            }
            n_alive = kept;
        }
        for (; end > t + 1; end--) {
            states[end] = x << POSITION_SHIFT | index << INDEX_SHIFT;
            x = wrapped(x - move(data[job.speeds + index], end), job.size);
        }
        states[end] = x << POSITION_SHIFT | index << INDEX_SHIFT | flags;
        x = flags & ENTERS ? -1 : x;
    }
}
