// Loops over sparse patterns. A pattern is `starts` and `indices`, as in SciPy's compressed matrices.
#include <math.h>
#include <stdint.h>
#include <string.h>

// Where each column of a Cholesky factor is not 0, by the elimination tree (Liu 1990).
//   0 size, and whether to write   1, 2 the matrix's pattern, by rows   3 room for 2 x size
//   4 a counter for each column, which is raised for each of its rows   5 the rows, written where the counters point
extern "C" void fill_in(void** arrays) {
    const int64_t n = ((int64_t*) arrays[0])[0], writes = ((int64_t*) arrays[0])[1];
    const int64_t *starts = (int64_t*) arrays[1], *indices = (int64_t*) arrays[2];
    int64_t *parent = (int64_t*) arrays[3], *last_row = parent + n, *counters = (int64_t*) arrays[4];
    int64_t* rows = (int64_t*) arrays[5];
    for (int64_t i = 0; i < n; i++) {
        auto add = [&](int64_t column) {
            if (writes) rows[counters[column]] = i;
            counters[column]++;
            last_row[column] = i;
        };
        parent[i] = -1;
        add(i);
        for (int64_t e = starts[i]; e < starts[i + 1]; e++) {
            for (int64_t j = indices[e]; j < i && last_row[j] != i; j = parent[j]) {
                if (parent[j] < 0) parent[j] = i;
                add(j);
            }
        }
    }
}

// Places that put each subtree in one run, with its root last, and a parent straight after its last child.
//   0 size   1 each node's parent, which is a later node or -1   2 ones, one for each node   3 the places
extern "C" void postorder(void** arrays) {
    const int64_t n = *(int64_t*) arrays[0], *parent = (int64_t*) arrays[1];
    int64_t *sizes = (int64_t*) arrays[2], *places = (int64_t*) arrays[3];
    for (int64_t j = 0; j < n; j++) if (parent[j] >= 0) sizes[parent[j]] += sizes[j];
    int64_t *last_free = sizes, last_free_for_roots = n - 1;  // a node's size is not needed once it is placed
    for (int64_t j = n - 1; j >= 0; j--) {
        int64_t& free = parent[j] < 0 ? last_free_for_roots : last_free[parent[j]];
        places[j] = free;
        free -= sizes[j];
        last_free[j] = places[j] - 1;
    }
}

// An order of elimination. Each next node adds the least fill, allowing for the twins that can then go with it.
//   0 size, and words in a row of bits   1, 2 the pattern   3 zeros, a row for each node and one more
//   4 room for a score each   5 the order
extern "C" void minimum_fill(void** arrays) {
    const int64_t n = ((int64_t*) arrays[0])[0], words = ((int64_t*) arrays[0])[1];
    const int64_t *starts = (int64_t*) arrays[1], *indices = (int64_t*) arrays[2];
    double* scores = (double*) arrays[4];
    int64_t* order = (int64_t*) arrays[5];
    auto row = [&](int64_t node) { return (uint64_t*) arrays[3] + node * words; };  // its neighbours, and itself
    auto for_each = [&](const uint64_t* nodes, auto act) {
        for (int64_t w = 0; w < words; w++)
            for (uint64_t bits = nodes[w]; bits; bits &= bits - 1) act(64 * w + __builtin_ctzll(bits));
    };
    auto are_twins = [&](int64_t a, int64_t b) { return !memcmp(row(a), row(b), 8 * words); };
    auto score = [&](int64_t node) {
        int64_t fill = 0, twins = 0;
        for_each(row(node), [&](int64_t other) {
            int64_t unlinked = 0;
            for (int64_t w = 0; w < words; w++) unlinked += __builtin_popcountll(row(node)[w] & ~row(other)[w]);
            fill += unlinked, twins += !unlinked && are_twins(node, other);
        });
        scores[node] = fill / sqrt(twins);
    };
    for (int64_t i = 0; i < n; i++) {
        row(i)[i / 64] |= 1ull << i % 64;
        for (int64_t e = starts[i]; e < starts[i + 1]; e++) row(i)[indices[e] / 64] |= 1ull << indices[e] % 64;
    }
    for (int64_t i = 0; i < n; i++) score(i);
    for (int64_t done = 0; done < n;) {
        int64_t best = 0;
        for (int64_t i = 0; i < n; i++) if (scores[i] < scores[best]) best = i;
        uint64_t *clique = row(best), *gone = (uint64_t*) memset(row(n), 0, 8 * words);
        for_each(clique, [&](int64_t node) {
            for (int64_t w = 0; w < words; w++) row(node)[w] |= clique[w];
            if (!are_twins(node, best)) return;
            order[done++] = node, scores[node] = INFINITY;
            gone[node / 64] |= 1ull << node % 64;
        });
        for (int64_t w = 0; w < words; w++) clique[w] &= ~gone[w];
        for_each(clique, [&](int64_t node) { for (int64_t w = 0; w < words; w++) row(node)[w] &= ~gone[w]; });
        for_each(clique, score);
    }
}

// Gathers columns into supernodes, for as long as a panel would hold few zeros.
//   0 size   1, 2 the factor's pattern, by columns   3 zeros, one for each row   4 each column's supernode
extern "C" void supernodes(void** arrays) {
    const int64_t MAX_WIDTH = 64, FREE_ZEROS = 16, ENTRIES_A_ZERO = 4;
    const int64_t n = *(int64_t*) arrays[0], *starts = (int64_t*) arrays[1], *indices = (int64_t*) arrays[2];
    int64_t *seen_in = (int64_t*) arrays[3], *owner = (int64_t*) arrays[4];
    int64_t count = 0, width = 0, height = 0, entries = 0;
    for (int64_t j = 0; j < n; j++) {
        const int64_t own = starts[j + 1] - starts[j];
        for (int64_t e = starts[j]; e < starts[j + 1]; e++) height += seen_in[indices[e]] != count;
        width++, entries += own;
        const int64_t zeros = width * height - width * (width - 1) / 2 - entries;
        if (!j || width > MAX_WIDTH || zeros > FREE_ZEROS + entries / ENTRIES_A_ZERO)
            count++, width = 1, height = entries = own;
        for (int64_t e = starts[j]; e < starts[j + 1]; e++) seen_in[indices[e]] = count;
        owner[j] = count - 1;
    }
}

// Greedy colours for columns, such that no two of one colour share a row.
//   0 columns   1, 2 the pattern by columns   3, 4 by rows   5 zeros, one for each column   6 the colours
extern "C" void colour_columns(void** arrays) {
    const int64_t n = *(int64_t*) arrays[0], *starts = (int64_t*) arrays[1], *rows = (int64_t*) arrays[2];
    const int64_t *row_starts = (int64_t*) arrays[3], *columns = (int64_t*) arrays[4];
    int64_t *denied_to = (int64_t*) arrays[5], *colours = (int64_t*) arrays[6];
    for (int64_t j = 0; j < n; j++) {
        for (int64_t e = starts[j]; e < starts[j + 1]; e++)
            for (int64_t f = row_starts[rows[e]]; f < row_starts[rows[e] + 1]; f++)
                if (columns[f] < j) denied_to[colours[columns[f]]] = j + 1;
        for (colours[j] = 0; denied_to[colours[j]] == j + 1;) colours[j]++;
    }
}

// Each entry is a sum of weights times pairs of coefficients.
//   0 entries   1 each one's first term   2 weights   3, 4 the pairs   5 coefficients   6 the entries
extern "C" void assemble(void** arrays) {
    const int64_t n = *(int64_t*) arrays[0], *starts = (int64_t*) arrays[1];
    const int64_t *left = (int64_t*) arrays[3], *right = (int64_t*) arrays[4];
    const double *weights = (double*) arrays[2], *coefficients = (double*) arrays[5];
    double* entries = (double*) arrays[6];
    for (int64_t e = 0; e < n; e++) {
        double sum = 0;
        for (int64_t t = starts[e]; t < starts[e + 1]; t++)
            sum += weights[t] * coefficients[left[t]] * coefficients[right[t]];
        entries[e] = sum;
    }
}

// Where each pair of cells in a row of B falls among the entries of the lower triangle of B' B. Rows are sorted.
//   0 rows   1, 2 B's pattern   3, 4 the triangle's, which may have more   5 the places, of 32 bits
extern "C" void place_squares(void** arrays) {
    const int64_t n = *(int64_t*) arrays[0], *starts = (int64_t*) arrays[1], *columns = (int64_t*) arrays[2];
    const int64_t *lower_starts = (int64_t*) arrays[3], *lower_columns = (int64_t*) arrays[4];
    int32_t* places = (int32_t*) arrays[5];
    for (int64_t row = 0; row < n; row++) {
        for (int64_t i = starts[row]; i < starts[row + 1]; i++) {
            for (int64_t j = starts[row]; j <= i; j++) {
                int64_t entry = lower_starts[columns[i]], left = lower_starts[columns[i] + 1] - entry;
                for (; left > 1; left -= left / 2) if (lower_columns[entry + left / 2] <= columns[j]) entry += left / 2;
                *places++ = entry;
            }
        }
    }
}

// Adds B' B to the entries, row by row. Each cell of B is a sum of weights times coefficients.
//   0 rows   1 each one's first cell   2 each cell's first term   3, 4 the terms' slots and weights
//   5 the places, as above   6 coefficients   7 the entries   8 room for a row
extern "C" void add_squares(void** arrays) {
    const int64_t n = *(int64_t*) arrays[0], *starts = (int64_t*) arrays[1], *first_terms = (int64_t*) arrays[2];
    const int64_t* slots = (int64_t*) arrays[3];
    const int32_t* places = (int32_t*) arrays[5];
    const double *weights = (double*) arrays[4], *coefficients = (double*) arrays[6];
    double *__restrict entries = (double*) arrays[7], *__restrict cells = (double*) arrays[8];
    for (int64_t row = 0; row < n; row++) {
        for (int64_t i = 0, cell = starts[row]; cell < starts[row + 1]; i++, cell++) {
            double sum = 0;
            for (int64_t t = first_terms[cell]; t < first_terms[cell + 1]; t++)
                sum += weights[t] * coefficients[slots[t]];
            cells[i] = sum;
            for (int64_t j = 0; j <= i; j++) entries[*places++] += sum * cells[j];
        }
    }
}

// y = A x, for a symmetric A that is given by the rows of its lower triangle.
//   0 size   1, 2 pattern   3 entries   4 x   5 y
extern "C" void symmetric_product(void** arrays) {
    const int64_t n = *(int64_t*) arrays[0], *starts = (int64_t*) arrays[1], *columns = (int64_t*) arrays[2];
    const double *entries = (double*) arrays[3], *x = (double*) arrays[4];
    double* y = (double*) arrays[5];
    for (int64_t i = 0; i < n; i++) {
        double sum = y[i] = 0;
        for (int64_t e = starts[i]; e < starts[i + 1]; e++) {
            sum += entries[e] * x[columns[e]];
            y[columns[e]] += entries[e] * x[i];
        }
        y[i] = sum;  // which overwrites what the diagonal added just now
    }
}
