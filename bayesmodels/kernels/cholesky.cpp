// The Cholesky factor L of a sparse matrix, by supernodes and looking left (Ng and Peyton 1993).
// A supernode is a run of columns that are stored as one dense panel, column by column, with one list of rows.
// What would fall outside those rows is dropped, so a layout without fill gives an incomplete factor.
#include <math.h>
#include <stdint.h>
#include <string.h>

typedef double Lanes __attribute__((vector_size(64), aligned(8), may_alias));
const int LANES = 8, TILE_ROWS = 2 * LANES, TILE_COLUMNS = 4;
const int MAX_WIDTH = 64;  // of a supernode, as in sparse.cpp

// The first arrays of each function that takes a layout.
struct Layout {
    const int64_t *sizes, *order, *first_column, *first_row, *rows, *first_entry;
    explicit Layout(void** a)
        : sizes((int64_t*) a[0]), order((int64_t*) a[1]), first_column((int64_t*) a[2]), first_row((int64_t*) a[3]),
          rows((int64_t*) a[4]), first_entry((int64_t*) a[5]) {}
    int64_t columns() const { return sizes[0]; }
    int64_t supernodes() const { return sizes[1]; }
    int64_t width(int64_t s) const { return first_column[s + 1] - first_column[s]; }
    int64_t height(int64_t s) const { return first_row[s + 1] - first_row[s]; }
};

// Takes from `target` the products of the first `width` columns of `source`, for its rows from `first` on and those
// up to `last` as columns. Tiles read past a panel's end, which is padded, and what they get there is not used.
static void update(const double* source, int64_t height, int64_t width, const int64_t* rows, int64_t first,
                   int64_t last, double* target, int64_t target_height, const int64_t* place) {
    if (width * (height - first) <= TILE_ROWS) {  // too little for a tile
        for (int64_t j = first; j < last; j++) {
            double* into = target + place[rows[j]] * target_height;
            for (int64_t i = j; i < height; i++) {
                if (place[rows[i]] < 0) continue;
                double sum = 0;
                for (int64_t k = 0; k < width * height; k += height) sum += source[k + i] * source[k + j];
                into[place[rows[i]]] -= sum;
            }
        }
        return;
    }
    for (int64_t i = first; i < height; i += TILE_ROWS) {
        const int count = height - i < TILE_ROWS ? height - i : TILE_ROWS;
        int64_t places[TILE_ROWS];
        bool is_run = count == TILE_ROWS && place[rows[i]] >= 0;
        for (int r = 0; r < count; r++) {
            places[r] = place[rows[i + r]];
            is_run &= places[r] == places[0] + r;
        }
        alignas(64) Lanes packed[MAX_WIDTH][2];  // read many times, and a load across two cache lines costs double
        for (int64_t k = 0; k < width; k++) memcpy(packed[k], source + k * height + i, sizeof packed[k]);
        for (int64_t j = first; j < last && j < i + TILE_ROWS; j += TILE_COLUMNS) {
            Lanes sums[TILE_COLUMNS][2] = {};
            for (int64_t k = 0; k < width; k++) {
                for (int c = 0; c < TILE_COLUMNS; c++) {
                    sums[c][0] += source[k * height + j + c] * packed[k][0];
                    sums[c][1] += source[k * height + j + c] * packed[k][1];
                }
            }
            for (int c = 0; c < TILE_COLUMNS && j + c < last; c++) {
                double* into = target + place[rows[j + c]] * target_height;
                if (is_run) {
                    *(Lanes*) (into + places[0]) -= sums[c][0];
                    *(Lanes*) (into + places[0] + LANES) -= sums[c][1];
                    continue;
                }
                double tile[TILE_ROWS];
                memcpy(tile, sums[c], sizeof tile);
                for (int r = 0; r < count; r++) if (places[r] >= 0) into[places[r]] -= tile[r];
            }
        }
    }
}

static void factor_panel(double* panel, int64_t height, int64_t width, const int64_t* rows, const int64_t* place,
                         double* inverse_diagonal) {
    for (int64_t block = 0; block < width; block += TILE_COLUMNS) {
        const int64_t end = block + TILE_COLUMNS < width ? block + TILE_COLUMNS : width;
        if (block) update(panel, height, block, rows, block, end, panel, height, place);
        for (int64_t j = block; j < end; j++) {
            double* __restrict column = panel + j * height;
            for (int64_t k = block; k < j; k++) {
                const double* __restrict earlier = panel + k * height;
                if (earlier[j] == 0) continue;  // so that unrelated effects do not wait for each other's roots
                for (int64_t i = j; i < height; i++) column[i] -= earlier[j] * earlier[i];
            }
            const double inverse = inverse_diagonal[j] = 1 / sqrt(column[j]);
            for (int64_t i = j; i < height; i++) column[i] *= inverse;
        }
    }
}

//   6 entries: the matrix, which becomes L   7 one over L's diagonal   8 room for 2 x columns + 3 x supernodes
// A matrix that is not positive definite leaves NaN in 7.
extern "C" void factorise(void** arrays) {
    const Layout layout(arrays);
    const int64_t n = layout.columns(), count = layout.supernodes();
    double *entries = (double*) arrays[6], *inverse_diagonal = (double*) arrays[7];
    // Each finished supernode waits in the list of the next one that it updates.
    int64_t *place = (int64_t*) arrays[8], *owner = place + n, *waiting = owner + n, *next = waiting + count;
    int64_t* used_rows = next + count;
    for (int64_t s = 0; s < count; s++) {
        waiting[s] = -1;
        for (int64_t j = layout.first_column[s]; j < layout.first_column[s + 1]; j++) owner[j] = s, place[j] = -1;
    }
    auto pass_on = [&](int64_t s, int64_t used) {
        if ((used_rows[s] = used) == layout.height(s)) return;
        const int64_t to = owner[layout.rows[layout.first_row[s] + used]];
        next[s] = waiting[to];
        waiting[to] = s;
    };
    for (int64_t s = 0; s < count; s++) {
        const int64_t height = layout.height(s), *rows = layout.rows + layout.first_row[s];
        double* panel = entries + layout.first_entry[s];
        for (int64_t i = 0; i < height; i++) place[rows[i]] = i;
        for (int64_t d = waiting[s], following; d >= 0; d = following) {
            const int64_t own_height = layout.height(d), *own_rows = layout.rows + layout.first_row[d];
            int64_t last = used_rows[d];
            while (last < own_height && own_rows[last] < layout.first_column[s + 1]) last++;
            update(entries + layout.first_entry[d], own_height, layout.width(d), own_rows, used_rows[d], last, panel,
                   height, place);
            following = next[d];
            pass_on(d, last);
        }
        factor_panel(panel, height, layout.width(s), rows, place, inverse_diagonal + layout.first_column[s]);
        for (int64_t i = 0; i < height; i++) place[rows[i]] = -1;
        pass_on(s, layout.width(s));
    }
}

//   6 L   7 one over its diagonal   8 room for a panel's column   9 b, in the user's order   10 the solution of L y = b
extern "C" void solve_lower(void** arrays) {
    const Layout layout(arrays);
    const double *entries = (double*) arrays[6], *inverse_diagonal = (double*) arrays[7], *b = (double*) arrays[9];
    double *__restrict sums = (double*) arrays[8], *y = (double*) arrays[10];
    for (int64_t j = 0; j < layout.columns(); j++) y[j] = b[layout.order[j]];
    for (int64_t s = 0; s < layout.supernodes(); s++) {
        const int64_t height = layout.height(s), width = layout.width(s), first = layout.first_column[s];
        const int64_t* rows = layout.rows + layout.first_row[s];
        const double* panel = entries + layout.first_entry[s];
        double* __restrict own = y + first;
        for (int64_t j = 0; j < width; j++) {
            const double value = own[j] *= inverse_diagonal[first + j];
            for (int64_t i = j + 1; i < width; i++) own[i] -= panel[j * height + i] * value;
        }
        for (int64_t i = width; i < height; i += LANES) {
            Lanes sum = {};
            for (int64_t j = 0; j < width; j++) sum += own[j] * *(const Lanes*) (panel + j * height + i);
            *(Lanes*) (sums + i) = sum;
        }
        for (int64_t i = width; i < height; i++) y[rows[i]] -= sums[i];
    }
}

//   6 to 8 as above   9 y, which is used up   10 the solution of L' x = y, in the user's order
extern "C" void solve_upper(void** arrays) {
    const Layout layout(arrays);
    const double *entries = (double*) arrays[6], *inverse_diagonal = (double*) arrays[7];
    double *__restrict known = (double*) arrays[8], *y = (double*) arrays[9], *x = (double*) arrays[10];
    for (int64_t s = layout.supernodes() - 1; s >= 0; s--) {
        const int64_t height = layout.height(s), width = layout.width(s), first = layout.first_column[s];
        const int64_t *rows = layout.rows + layout.first_row[s], in_lanes = width + (height - width) / LANES * LANES;
        const double* panel = entries + layout.first_entry[s];
        double* __restrict own = y + first;
        for (int64_t i = width; i < height; i++) known[i] = y[rows[i]];
        for (int64_t j = 0; j < width; j++) {
            const double* column = panel + j * height;
            double sum = 0;
            if (in_lanes > width) {
                Lanes sums = {};
                for (int64_t i = width; i < in_lanes; i += LANES)
                    sums += *(const Lanes*) (column + i) * *(const Lanes*) (known + i);
                sum = ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
            }
            for (int64_t i = in_lanes; i < height; i++) sum += column[i] * known[i];
            own[j] -= sum;
        }
        for (int64_t j = width - 1; j >= 0; j--) {
            const double value = x[layout.order[first + j]] = own[j] *= inverse_diagonal[first + j];
            for (int64_t k = 0; k < j; k++) own[k] -= panel[k * height + j] * value;
        }
    }
}
