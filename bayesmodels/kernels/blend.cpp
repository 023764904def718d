// Draws a Gaussian process at further points. Each draw has a length of its own, and its regressions on the neighbours
// are a blend of those in a few tables, which were worked out for lengths near it.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

namespace blend_parts {

const int64_t LANES = 8;
typedef double Lanes __attribute__((vector_size(8 * LANES), aligned(8), may_alias));

// A table, with its share in each of eight draws.
struct Part { Lanes shares; const double* table; };

}  // namespace blend_parts

//   0 given     draws x points: noise at each point that has a row, and the value of any other
//   1 chosen    draws x terms: positions among the tables
//   2 shares    draws x terms
//   3 starts    each row's first entry, and the end
//   4 columns   each entry's point. A row's last is its own
//   5 sizes     draws, points, rows, terms, tables
//   6 ...       the tables. In each row: the neighbours' weights, and then the log of the sd that they leave
extern "C" void blend(void** arrays) {
    using namespace blend_parts;
    const double *given = (double*) arrays[0], *shares = (double*) arrays[2];
    const int64_t *chosen = (int64_t*) arrays[1], *starts = (int64_t*) arrays[3], *columns = (int64_t*) arrays[4];
    const int64_t *sizes = (int64_t*) arrays[5], draws = sizes[0], points = sizes[1], rows = sizes[2], terms = sizes[3];
    double* result = (double*) arrays[6 + sizes[4]];
    Lanes *x = (Lanes*) calloc(points, sizeof(Lanes)), zero = {0};
    Part* parts = (Part*) malloc(sizeof(Part) * LANES * terms);
    for (int64_t first = 0; first < draws; first += LANES) {
        const int64_t used = draws - first < LANES ? draws - first : LANES;
        int64_t count = 0;
        for (int64_t term = first * terms; term < (first + used) * terms; term++) {
            const double* table = (double*) arrays[6 + chosen[term]];
            int64_t part = 0;
            while (part < count && parts[part].table != table) part++;
            if (part == count) parts[count++] = {zero, table};
            parts[part].shares[term / terms - first] = shares[term];
        }
        for (int64_t point = 0; point < points; point++) {
            for (int64_t lane = 0; lane < used; lane++) x[point][lane] = given[(first + lane) * points + point];
        }
        for (int64_t row = 0; row < rows; row++) {
            const int64_t own = starts[row + 1] - 1;
            Lanes mean = zero, sd = zero;
            for (const Part* part = parts; part < parts + count; part++) {
                Lanes sum = zero;
                for (int64_t entry = starts[row]; entry < own; entry++) sum += part->table[entry] * x[columns[entry]];
                mean += part->shares * sum;
                sd += part->shares * part->table[own];
            }
            for (int64_t lane = 0; lane < used; lane++) sd[lane] = exp(sd[lane]);
            x[columns[own]] = mean + sd * x[columns[own]];
        }
        for (int64_t point = 0; point < points; point++) {
            for (int64_t lane = 0; lane < used; lane++) result[(first + lane) * points + point] = x[point][lane];
        }
    }
    free(x);
    free(parts);
}
