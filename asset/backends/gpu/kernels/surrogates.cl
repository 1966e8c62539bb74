// Monte Carlo counts. Bits are laid out as [group][bin][word][lane], a surrogate in each lane.

// One thread serves one lane of one pixel (row, column, overlap), through all groups.
KERNEL count_reaching(INPUT(int64) bits_x, int n_rows, INPUT(int64) bits_y, int n_cols, int groups,
                      int words, INPUT(int) pixels, int n_pixels, COUNTER counts)
{
    int pixel = THREAD / LANES, lane = THREAD % LANES;
    if (pixel >= n_pixels)
        return;
    int row = pixels[3 * pixel], col = pixels[3 * pixel + 1], observed = pixels[3 * pixel + 2];
    uint reaching = 0;
    for (int64 group = 0; group < groups; group++) {
        INPUT(int64) x = bits_x + (group * n_rows + row) * words * LANES + lane;
        INPUT(int64) y = bits_y + (group * n_cols + col) * words * LANES + lane;
        int overlap = 0;
        for (int word = 0; word < words; word++)
            overlap += (int)count_bits(x[word * LANES] & y[word * LANES]);
        reaching += overlap >= observed;
    }
    if (reaching)
        atomic_add(counts + pixel, reaching);
}
