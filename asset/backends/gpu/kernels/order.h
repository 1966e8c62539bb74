// The two stages of the joint test for one pixel, with D values.

// Sinks a key into a ranking, which holds the largest first.
#define RANK(type, ranking, key)                              \
    do {                                                      \
        type sinking = (key);                                 \
        UNROLL for (int place = 0; place < D; place++) {      \
            type kept = ranking[place];                       \
            ranking[place] = sinking > kept ? sinking : kept; \
            sinking = sinking > kept ? kept : sinking;        \
        }                                                     \
    } while (0)

// From ascending keys, each minus a tail probability, to ascending tails.
DEVICE void read_tails(INPUT(real) ranking, int place_stride, real smallest_tail, real *tails)
{
    UNROLL for (int place = 0; place < D; place++)
        tails[place] = fmax(-ranking[(D - 1 - place) * place_stride], smallest_tail);
}

// How many entries of a filter lie in a rectangle, given from the filter's corner.
DEVICE int entries_within(int length, int width, int row, int row_stop, int col, int col_stop)
{
    row = max(row, 0), row_stop = min(row_stop, length);
    col = max(col, 0), col_stop = min(col_stop, length);
    if (row == 0 && col == 0 && row_stop == length && col_stop == length)
        return length * (1 + 2 * width) - width * (width + 1);
    int count = 0;
    for (int a = row; a < row_stop; a++)
        count += max(0, min(col_stop, a + width + 1) - max(col, a - width));
    return count;
}

// S of ascending tails as a sum of positive terms, accurate however small it is.
// Sums over the step j at which the count of uniforms first reaches d.
DEVICE real tiny_survival(const real *tails, int n)
{
    const real epsilon = DOUBLE ? 1e-17f : 1e-8f;
    int d = min(D, n), spare = n - d;
    real paths[D], terms[D], total = 0, previous = 0;
    for (int c = 0; c < d; c++)
        paths[c] = c == 0;
    ROLLED for (int j = 0; j < d; j++) {
        real step = tails[j] - previous, above = 1 - previous;
        previous = tails[j];
        if (step <= 0)
            continue;
        real share = fmin(step / above, (real)1);
        // (1 - share)^spare is applied in two halves, neither of which underflows early.
        real root = spare ? exp(spare * log1p(-share) / 2) : 1;
        int needed = d - j, m;
        // Negative binomial terms: their sum from m on is P(Binomial(spare + m, share) >= m).
        real term = root * ((1 - previous) / above), reached = 1;
        for (m = 0; m < needed; m++) {
            terms[m] = term * root;
            reached -= terms[m];
            term *= share * (spare + m + 1) / (m + 1);
        }
        if (reached * 10 < 1) {
            for (reached = 0; term > reached * epsilon; m++) {
                reached += term;
                term *= share * (spare + m + 1) / (m + 1);
            }
            reached *= root;
        }
        real falling = 1, part = 0;
        for (int c = 0; c < d; c++) {
            if (c >= j) {
                part = (part + paths[c] * falling * reached) * above;
                reached += terms[d - c - 1];
            }
            falling *= (real)(n - c) / n;
        }
        total += part;
        terms[0] = root;
        for (m = 1; m < needed; m++)
            terms[m] = terms[m - 1] * (n * step / m);
        for (int c = d - 1; c > j; c--) {
            real carried = 0;
            for (int k = j; k <= c; k++)
                carried += paths[k] * terms[c - k];
            paths[c] = carried * root;
        }
    }
    return fmin(total, (real)1);
}

#if DOUBLE
// paths[i] is A(j + i): shifting it keeps every index constant, and so in a register.
typedef struct { double paths[D], total, falling, previous; } Recursion;

// Adds the chance that the tail at j is the first that fails.
DEVICE void add_failure(Recursion *state, const double *tails, int j, int n)
{
    if (j >= D || j >= n)
        return;
    double *paths = state->paths, weights[D];
    double base = 1 - tails[j], power = 1, step = tails[j] - state->previous;
    for (int bit = 1 << (31 - leading_zeros(n)); bit; bit >>= 1) {
        power *= power;
        if ((n - j) & bit)
            power *= base;
    }
    state->total = fma(state->falling * paths[0], power, state->total);
    state->falling *= n - j;
    state->previous = tails[j];
    weights[0] = 1;
    UNROLL for (int m = 1; m < D; m++)
        weights[m] = weights[m - 1] * (step * (1.0 / m));
    UNROLL for (int c = D - 1; c > 0; c--) {
        if (j == 0) {
            paths[c] = weights[c];
        } else if (c < D - j) {
            UNROLL for (int k = 0; k < c; k++)
                paths[c] = fma(paths[k], weights[c - k], paths[c]);
        }
    }
    UNROLL for (int c = 1; c < D; c++)
        paths[c - 1] = paths[c];
}

#define ONE_STEP(j) add_failure(&state, tails, j, n);
#define FOUR_STEPS(j) ONE_STEP(j) ONE_STEP(j + 1) ONE_STEP(j + 2) ONE_STEP(j + 3)

// 1 - S of ascending tails, summed over the first j that fails. It needs the range of a double.
// cpu/order.py rounds alike.
DEVICE double joint_probability(const double *tails, int n)
{
    Recursion state;
    state.paths[0] = state.falling = 1;
    state.total = state.previous = 0;
#if D <= 32
    // Spelled out, because NVIDIA's OpenCL ignores a request to unroll so much.
    FOUR_STEPS(0) FOUR_STEPS(4) FOUR_STEPS(8) FOUR_STEPS(12)
    FOUR_STEPS(16) FOUR_STEPS(20) FOUR_STEPS(24) FOUR_STEPS(28)
#else
    ROLLED for (int j = 0; j < D; j++)
        ONE_STEP(j)
#endif
    return state.total > 1 ? 1 : state.total;
}
#endif
