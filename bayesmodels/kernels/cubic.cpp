// Points on a piecewise cubic: each is a weighted sum of four of the values and slopes at its knots.
// As four takes, it would be most of a spline model's time.
//   0 at_knots   1 each point's first column   2 the steps from there to its four   3 weights, points x 4   4 points
#ifndef BAYESMODELS_CUBIC
#define BAYESMODELS_CUBIC
#include <stdint.h>

extern "C" void cubic(void** arrays) {
    const int64_t *first = (int64_t*) arrays[1], *steps = (int64_t*) arrays[2], points = *(int64_t*) arrays[4];
    const double *x = (double*) arrays[0], *w = (double*) arrays[3];
    const double *a = x + steps[0], *b = x + steps[1], *c = x + steps[2], *d = x + steps[3];
    double* result = (double*) arrays[5];
    for (int64_t i = 0; i < points; i++, w += 4) {
        const int64_t j = first[i];
        result[i] = (a[j] * w[0] + b[j] * w[1]) + (c[j] * w[2] + d[j] * w[3]);
    }
}

extern "C" void cubic_pullback(void** arrays) {
    const int64_t *first = (int64_t*) arrays[1], *steps = (int64_t*) arrays[2], points = *(int64_t*) arrays[4];
    const double *w = (double*) arrays[3], *of_result = (double*) arrays[6];
    double *of_x = (double*) arrays[7], *a = of_x + steps[0], *b = of_x + steps[1], *c = of_x + steps[2];
    double* d = of_x + steps[3];
    for (int64_t i = 0; i < points; i++, w += 4) {
        const int64_t j = first[i];
        const double slope = of_result[i];
        a[j] += slope * w[0], b[j] += slope * w[1], c[j] += slope * w[2], d[j] += slope * w[3];
    }
}
#endif
