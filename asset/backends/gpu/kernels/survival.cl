// The second stage on rows of D ascending keys.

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
