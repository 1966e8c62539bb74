// The Poisson distribution, rounded exactly as in cpu/poisson.py.

#if DOUBLE
// P(K < count) for a positive count.
DEVICE double poisson_below(int count, double mean)
{
    const double rescale = 0x1p500;
    double whole = floor(fma(mean, 1.4426950408889634, 0.5));
    double rest = fma(whole, 2.3190468138462996e-17, fma(whole, 0.6931471805599453, -mean));
    double exponential = 1, total = 1, term = 1;
    int halvings = (int)whole;
    UNROLL for (int m = 13; m > 0; m--)
        exponential = fma(exponential, rest * (1.0 / m), 1.0);
    for (int m = 1; m < count; m++) {
        term *= mean * (1.0 / m);
        total += term;
        if (total > rescale)
            total /= rescale, term /= rescale, halvings -= 500;
    }
    return fmin(ldexp(total * exponential, -halvings), 1.0);
}
#endif
