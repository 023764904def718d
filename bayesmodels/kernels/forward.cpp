// The forward algorithm for chains of discrete states, scaled (Rabiner 1989, section V.A) when it strays from 1.
//
// Steps that look alike share a column of each table, and groups that look alike share a history.
//   0 emission        batches x states x columns, as weights
//   1 transition      batches x states before x states x columns
//   2 emission_log    batches x columns: the log of what each column was divided by
//   3 transition_log
//   4 sizes           batches, states, emission columns, transition columns, histories, longest history
//   5 starts          where each history begins among the steps, and where the last one ends
//   6 emission_at     each step's column
//   7 transition_at   the same; not read at the first step of a history
//
// A weight is at most 1. One under exp(-600) is given as its log, and so is negative. The scaled recursion takes it for
// 0, as it does any state whose share underflows. A history in which that could matter is summed in logs instead: a
// state that cannot be entered again may be all but ruled out at one step, and yet explain the later ones far better.
#ifndef BAYESMODELS_FORWARD
#define BAYESMODELS_FORWARD
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// To keep the compiler's time down: one copy of the function, and for a rare one a small copy.
#define ONCE [[gnu::noinline]]
#define RARE [[gnu::noinline, gnu::cold]]

namespace chains {

// Each step waits for the one before, so a division at every step would double its time.
constexpr double STRAYED = 1e-9;
// In one step, a state loses less than this to underflow. A history may lose a trillionth of its probability.
constexpr double MOST_LOST = 1e-245, HARMLESS = 1e-12 / MOST_LOST;
// If no transition is less likely than this, each step gives every state far more than it can have lost.
constexpr double MIXING = 1e-100;
// A term this far under the largest adds nothing to a sum of exponentials.
constexpr double NEGLIGIBLE_GAP = -40;

// A drawn state. A table of transitions among more states than it holds would not fit in memory.
typedef int16_t State;

// SplitMix64 (Steele, Lea and Flood 2014). Reading NumPy's numbers from memory would take as long as the rest of a draw.
struct Uniform {
    static constexpr uint64_t STRIDE = 0x9e3779b97f4a7c15;
    uint64_t state;

    double operator()() { return (int64_t) (mixed(state += STRIDE) >> 11) * 0x1p-53; }

    template <typename Bits> static Bits mixed(Bits bits) {
        bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
        bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
        return bits ^ bits >> 31;
    }
};

// One batch of a table, in each of the forms that the recursions read.
struct Table {
    const double* given;
    const int64_t size;
    const double* weights = nullptr;
    bool has_logs = false, is_mixing = false;
    double *spare = nullptr, *known_logs = nullptr;

    ~Table() { free(spare); }

    void open() {
        int64_t negative = 0, small = 0;
        for (int64_t i = 0; i < size; i++) negative += given[i] < 0, small += given[i] < MIXING;
        has_logs = negative > 0, is_mixing = small == 0, weights = given, known_logs = nullptr;
        if (!has_logs) return;
        double* copy = room();
        for (int64_t i = 0; i < size; i++) copy[i] = given[i] < 0 ? 0 : given[i];
        weights = copy;
    }

    RARE const double* logs() {
        if (known_logs) return known_logs;
        known_logs = room() + size;
        for (int64_t i = 0; i < size; i++) known_logs[i] = given[i] < 0 ? given[i] : log(given[i]);
        return known_logs;
    }

    double* room() { return spare ? spare : spare = (double*) malloc(sizeof(double) * 2 * size); }

    // The slope in an entry, from that in its log.
    double slope(int64_t i, double in_log) const { return given[i] > 0 ? in_log / given[i] : in_log; }

    // The scaled recursion gives slopes in the weights, which mean nothing for an entry that is a log.
    ONCE void clear_slopes_of_logs(double* slopes) const {
        for (int64_t i = 0; has_logs && i < size; i++) slopes[i] = given[i] < 0 ? 0 : slopes[i];
    }
};

// What both recursions read, and the one in logs, which is rarely needed.
struct Histories {
    const int64_t *sizes, *starts, *emission_at, *transition_at;
    const int64_t any_states, emissions, transitions;
    Table emission_table, transition_table;
    const double *emission, *transition, *emission_log, *transition_log;
    double *filtered, *predicted, *scales;  // for each step of one history, and for one more as scratch
    const double most_growth;               // of a state's weight over a whole history

    Histories(void** arrays)
        : sizes((int64_t*) arrays[4]), starts((int64_t*) arrays[5]), emission_at((int64_t*) arrays[6]),
          transition_at((int64_t*) arrays[7]), any_states(sizes[1]), emissions(sizes[2]), transitions(sizes[3]),
          emission_table{(double*) arrays[0], any_states * emissions},
          transition_table{(double*) arrays[1], any_states * any_states * transitions},
          emission_log((double*) arrays[2]), transition_log((double*) arrays[3]), most_growth(pow(sizes[1], sizes[5])) {
        filtered = (double*) malloc(sizeof(double) * (sizes[5] + 1) * (2 * any_states + 1));
        predicted = filtered + (sizes[5] + 1) * any_states;
        scales = predicted + (sizes[5] + 1) * any_states;
    }
    ~Histories() { free(filtered); }

    ONCE void open_batch(int64_t batch) {
        if (batch > 0) {
            emission_table.given += emission_table.size, emission_log += emissions;
            transition_table.given += transition_table.size, transition_log += transitions;
        }
        emission_table.open(), transition_table.open();
        emission = emission_table.weights, transition = transition_table.weights;
    }

    // The history's log probability, less the logs of its columns. `filtered` and `predicted` then hold logs.
    RARE double filter_in_logs(int64_t history) {
        const int64_t n = any_states, first = starts[history], length = starts[history + 1] - first;
        const double *emitted = emission_table.logs(), *moves = transition_table.logs(), none = 0;
        double total = -INFINITY;
        for (int64_t t = 0; t < length; t++) {
            double *now = filtered + t * n, *ahead = predicted + t * n;
            for (int64_t k = 0; k < n; k++) {
                const double* into = moves + k * transitions + transition_at[first + t];
                now[k] = emitted[k * emissions + emission_at[first + t]];
                now[k] += ahead[k] = t > 0 && now[k] > -INFINITY ? log_of_sum(now - n, into, n * transitions) : 0;
            }
            if (!((total = log_of_sum(now, &none, 0)) > -INFINITY)) return -INFINITY;
        }
        return total;
    }

    // Of each state's weight times its factor, both given as logs.
    RARE double log_of_sum(const double* weights, const double* factors, int64_t stride) const {
        double top = -INFINITY, sum = 0;
        for (int64_t j = 0; j < any_states; j++)
            if (const double term = weights[j] + factors[j * stride]; term > top) top = term;
        for (int64_t j = 0; j < any_states; j++)
            if (const double gap = weights[j] + factors[j * stride] - top; gap > NEGLIGIBLE_GAP) sum += exp(gap);
        return top + log(sum);
    }

    // After `filter_in_logs`: the chance of state j at step t, given state k at the next. At the last step k is unused.
    RARE double chance_before(int64_t history, int64_t t, int64_t j, int64_t k, double log_total) {
        const int64_t n = any_states, next = starts[history] + t + 1;
        if (next == starts[history + 1]) return exp(filtered[t * n + j] - log_total);
        const double move = transition_table.logs()[(j * n + k) * transitions + transition_at[next]];
        const double gap = filtered[t * n + j] + move - predicted[(t + 1) * n + k];
        return gap > NEGLIGIBLE_GAP ? exp(gap) : 0;
    }

    // The slope in a weight's log is the number of times that its state, or its move, is expected.
    RARE void smooth_in_logs(int64_t history, double gradient, double* of_emission, double* of_transition) {
        const int64_t n = any_states, first = starts[history], last = starts[history + 1] - first - 1;
        const double log_total = filter_in_logs(history);
        if (log_total == -INFINITY) return;
        double *shares = filtered + sizes[5] * n, *before = predicted + sizes[5] * n;
        for (int64_t k = 0; k < n; k++) shares[k] = gradient * chance_before(history, last, k, 0, log_total);
        for (int64_t t = last; t >= 0; t--) {
            for (int64_t j = 0; j < n; j++) before[j] = 0;
            for (int64_t k = 0; k < n; k++) {
                const int64_t emitted = k * emissions + emission_at[first + t];
                of_emission[emitted] += emission_table.slope(emitted, shares[k]);
                for (int64_t j = 0; t > 0 && shares[k] != 0 && j < n; j++) {
                    const int64_t moved = (j * n + k) * transitions + transition_at[first + t];
                    const double share = shares[k] * chance_before(history, t - 1, j, k, log_total);
                    of_transition[moved] += transition_table.slope(moved, share);
                    before[j] += share;
                }
            }
            memcpy(shares, before, sizeof(double) * n);
        }
    }

    RARE void draw_path_in_logs(int64_t history, double log_total, Uniform& uniform, const int64_t* members,
                                State* result) {
        for (int64_t t = starts[history + 1] - starts[history] - 1, state = 0; t >= 0; t--) {
            double left = uniform();
            int64_t before = 0;
            for (int64_t j = 0; j < any_states && left >= 0; j++)
                if (const double chance = chance_before(history, t, j, state, log_total); chance > 0)
                    before = j, left -= chance;
            result[members[t]] = state = before;
        }
    }
};

// Short histories of two states and one length, side by side in the lanes of a vector, and without scaling.
struct Abreast {
    static constexpr int LANES = 4, LONGEST = 128;
    // The weights at most double in a step, so a history that is likelier than this has lost too little to matter.
    static constexpr double LEAST = 0x1p128 / HARMLESS;
    typedef double Lanes [[gnu::vector_size(8 * LANES)]];
    typedef int64_t Flags [[gnu::vector_size(8 * LANES)]];

    const Histories& all;
    int64_t length;
    Lanes filtered[LONGEST][2], moves[LONGEST][4], total, log_sum;

    Abreast(const Histories& all) : all(all) {}

    // Whether this history and the next three could be summed together.
    // It leaves what `log_probabilities` needs or, if not WITH_LOG, what `draw_paths` does.
    template <bool WITH_LOG> bool filter(int64_t history) {
        const int64_t first = all.starts[history], length = all.starts[history + 1] - first;
        if (history + LANES > all.sizes[4] || length > LONGEST) return false;
        for (int i = 2; i <= LANES; i++)
            if (all.starts[history + i] != first + i * length) return false;
        const auto read = [length](const double* row, const int64_t* at) {
            return Lanes{row[at[0]], row[at[length]], row[at[2 * length]], row[at[3 * length]]};
        };
        const auto is_new = [length](const int64_t* at) {
            int64_t differences = 0;
            for (int i = 0; i < LANES; i++) differences |= at[i * length] ^ at[i * length - 1];
            return differences != 0;
        };
        Lanes now[2] = {Lanes{} + 1, Lanes{} + 1}, move[4] = {}, move_log = {}, logs = {};
        for (int64_t t = 0; t < length; t++) {
            const int64_t *emitted = all.emission_at + first + t, *moved = all.transition_at + first + t;
            if (t == 1 || (t > 1 && is_new(moved))) {  // transitions often vary with the group alone
                for (int cell = 0; cell < 4; cell++) move[cell] = read(all.transition + cell * all.transitions, moved);
                if (WITH_LOG) move_log = read(all.transition_log, moved);
            }
            if (t > 0) {
                const Lanes into_0 = now[0] * move[0] + now[1] * move[2];
                now[1] = now[0] * move[1] + now[1] * move[3], now[0] = into_0;
            }
            for (int k = 0; k < 2; k++) now[k] *= read(all.emission + k * all.emissions, emitted);
            if (WITH_LOG) logs += move_log + read(all.emission_log, emitted);
            for (int cell = 0; !WITH_LOG && cell < 4; cell++) moves[t][cell] = move[cell];
            for (int k = 0; !WITH_LOG && k < 2; k++) filtered[t][k] = now[k];
        }
        this->length = length, total = now[0] + now[1], log_sum = logs;
        const Flags is_safe = total > LEAST;
        return is_safe[0] & is_safe[1] & is_safe[2] & is_safe[3];
    }

    void log_probabilities(double* result) const {
        double totals[LANES], sums[LANES];
        memcpy(totals, &total, sizeof total), memcpy(sums, &log_sum, sizeof total);
#pragma omp simd
        for (int i = 0; i < LANES; i++) result[i] = sums[i] + log(totals[i]);
    }

    // One path for each history. The members of one lie `apart` from those of the next.
    void draw_paths(Uniform& uniform, const int64_t* members, int64_t apart, State* __restrict result) const {
        Flags state = {};  // a comparison gives -1 where it holds
        for (int64_t t = length - 1; t >= 0; t--) {
            Lanes of_0 = filtered[t][0], of_1 = filtered[t][1];
            if (t < length - 1) {
                const Lanes* move = moves[t + 1];
                of_0 *= state ? move[1] : move[0], of_1 *= state ? move[3] : move[2];
            }
            state = (of_0 + of_1) * uniforms(uniform) >= of_0;
            for (int i = 0; i < LANES; i++) result[members[i * apart + t]] = -state[i];
        }
    }

    static Lanes uniforms(Uniform& uniform) {
        typedef uint64_t Bits [[gnu::vector_size(8 * LANES)]];
        const Bits bits = Uniform::mixed(uniform.state + Bits{1, 2, 3, 4} * Uniform::STRIDE);
        uniform.state += LANES * Uniform::STRIDE;
        return (Lanes) (bits >> 12 | 0x3ff0000000000000) - 1;  // as the digits of a number from 1 to 2
    }
};

// The scaled recursion. With FIXED states, or any number if that is 0.
// Two is by far the commonest, and its loops are then unrolled.
template <int FIXED> struct Filter : Histories {
    using Histories::Histories;

    int64_t states() const { return FIXED ? FIXED : any_states; }

    // The history's probability, less the factors that were taken out of it, whose log is added to `log_sum`.
    // It is 0 if the history must be summed in logs.
    template <bool WITH_LOG> [[gnu::always_inline]] double filter(int64_t history, double& log_sum) {
        const int64_t n = states(), first = starts[history], length = starts[history + 1] - first;
        double total = 1, taken_out = 1;
        double fixed_now[FIXED + 1], fixed_ahead[FIXED + 1];  // with FIXED states, these stay in registers
        for (int64_t t = 0; t < length; t++) {
            double *now = FIXED ? fixed_now : filtered + t * n, *ahead = FIXED ? fixed_ahead : predicted + t * n;
            if (t == 0) {
                for (int64_t k = 0; k < n; k++) ahead[k] = 1;
            } else {
                const double *move = transition + transition_at[first + t], *before = FIXED ? now : now - n;
                for (int64_t k = 0; k < n; k++) ahead[k] = before[0] * move[k * transitions];
                for (int64_t j = 1; j < n; j++)
                    if (FIXED || before[j] > 0)
                        for (int64_t k = 0; k < n; k++) ahead[k] += before[j] * move[(j * n + k) * transitions];
                if (WITH_LOG) log_sum += transition_log[transition_at[first + t]];
            }
            const int64_t column = emission_at[first + t];
            if (WITH_LOG) log_sum += emission_log[column];
            total = 0;
            for (int64_t k = 0; k < n; k++) total += now[k] = ahead[k] * emission[k * emissions + column];
            scales[t] = 1;
            if (!(total > STRAYED && total < 1 / STRAYED)) {
                if (!(total > 1e-300)) return 0;
                scales[t] = 1 / total;
                for (int64_t k = 0; k < n; k++) now[k] *= scales[t];
                if (WITH_LOG) log_sum += log(total);
                taken_out *= total, total = 1;
            }
            for (int64_t k = 0; k < FIXED; k++) filtered[t * n + k] = now[k], predicted[t * n + k] = ahead[k];
        }
        const bool is_safe = transition_table.is_mixing || most_growth < HARMLESS * total * taken_out;
        return is_safe || has_lost_little(history) ? total : 0;
    }

    // Carries forward the most that the last `filter` can have lost, in units of MOST_LOST.
    ONCE bool has_lost_little(int64_t history) {
        const int64_t n = states(), first = starts[history];
        double *lost = filtered + sizes[5] * n, *ahead = predicted + sizes[5] * n;
        for (int64_t step = first; step < starts[history + 1]; step++) {
            const double* move = transition + transition_at[step];
            for (int64_t k = 0; k < n; k++) ahead[k] = 0;
            for (int64_t j = 0; step > first && j < n; j++)
                for (int64_t k = 0; k < n; k++) ahead[k] += lost[j] * move[(j * n + k) * transitions];
            for (int64_t k = 0; k < n; k++) {
                lost[k] = (ahead[k] * emission[k * emissions + emission_at[step]] + 1) * scales[step - first];
                if (!(lost[k] < HARMLESS * STRAYED)) return false;
            }
        }
        return true;
    }

    double log_probability(int64_t history) {
        double log_sum = 0;
        const double rest = filter<true>(history, log_sum);
        if (rest > 0) return log_sum + log(rest);
        log_sum = filter_in_logs(history) + emission_log[emission_at[starts[history]]];
        for (int64_t step = starts[history] + 1; step < starts[history + 1]; step++)
            log_sum += emission_log[emission_at[step]] + transition_log[transition_at[step]];
        return log_sum;
    }

    ONCE double scaled_probability(int64_t history) {
        double unused = 0;
        return filter<false>(history, unused);
    }

    int64_t end_of_lanes(int64_t history) const {
        return history + Abreast::LANES < sizes[4] ? history + Abreast::LANES : sizes[4];
    }

    void forward(double* result) {
        Abreast several(*this);
        for (int64_t batch = 0; batch < sizes[0]; batch++, result += sizes[4]) {
            open_batch(batch);
            for (int64_t history = 0; history < sizes[4];) {
                const int64_t end = end_of_lanes(history);
                if (FIXED == 2 && several.filter<true>(history)) {
                    several.log_probabilities(result + history);
                    history = end;
                }
                for (; history < end; history++) result[history] = log_probability(history);
            }
        }
    }

    void backward(const double* gradient, double* of_emission, double* of_transition) {
        int64_t* in_logs = (int64_t*) malloc(sizeof(int64_t) * sizes[4]);
        for (int64_t batch = 0; batch < sizes[0]; batch++, gradient += sizes[4]) {
            open_batch(batch);
            int64_t count = 0;
            for (int64_t history = 0; history < sizes[4]; history++) {
                if (gradient[history] == 0) continue;
                const double rest = scaled_probability(history);
                if (rest > 0) smooth(history, gradient[history] / rest, of_emission, of_transition);
                else in_logs[count++] = history;
            }
            emission_table.clear_slopes_of_logs(of_emission), transition_table.clear_slopes_of_logs(of_transition);
            for (int64_t i = 0; i < count; i++)
                smooth_in_logs(in_logs[i], gradient[in_logs[i]], of_emission, of_transition);
            of_emission += emission_table.size, of_transition += transition_table.size;
        }
        free(in_logs);
    }

    ONCE void smooth(int64_t history, double last_beta, double* __restrict of_emission,
                     double* __restrict of_transition) {
        const int64_t n = states(), first = starts[history];
        double *__restrict beta = filtered + sizes[5] * n, *__restrict weight = predicted + sizes[5] * n;
        for (int64_t k = 0; k < n; k++) beta[k] = last_beta;
        for (int64_t step = starts[history + 1] - 1; step >= first; step--) {
            const double *now = filtered + (step - first) * n, *ahead = predicted + (step - first) * n;
            const double scale = scales[step - first];
            for (int64_t k = 0; k < n; k++) {
                // A state that cannot be reached may explain the future so well that its beta overflows.
                const double share = now[k] > 0 ? beta[k] * scale : 0;
                of_emission[k * emissions + emission_at[step]] += ahead[k] * share;
                weight[k] = emission[k * emissions + emission_at[step]] * share;
            }
            for (int64_t j = 0; step > first && j < n; j++) {
                const double before = now[j - n];
                double sum = 0;
                for (int64_t k = 0; k < n; k++) {
                    const int64_t cell = (j * n + k) * transitions + transition_at[step];
                    of_transition[cell] += before * weight[k];
                    sum += transition[cell] * weight[k];
                }
                beta[j] = sum;
            }
        }
    }

    bool starts_lanes(int64_t history, const int64_t* copies) const {
        for (int64_t other = history + 1; other < end_of_lanes(history); other++)
            if (copies[other] != copies[history]) return false;
        return history % Abreast::LANES == 0;
    }

    // Backwards from the last step, so that each path is a joint draw (Carter and Kohn 1994).
    void sample(const int64_t* copies, const int64_t* all_members, const int64_t* seeds, State* result) {
        Abreast several(*this);
        for (int64_t batch = 0; batch < sizes[0]; batch++) {
            open_batch(batch);
            Uniform uniform{(uint64_t) seeds[batch]};
            const int64_t* members = all_members;
            for (int64_t history = 0; history < sizes[4]; history++) {
                const int64_t length = starts[history + 1] - starts[history];
                if (FIXED == 2 && starts_lanes(history, copies) && several.filter<false>(history)) {
                    const int64_t apart = copies[history] * length;
                    for (int64_t copy = 0; copy < copies[history]; copy++)
                        several.draw_paths(uniform, members + copy * length, apart, result);
                    members += Abreast::LANES * apart, history += Abreast::LANES - 1;
                    continue;
                }
                const bool is_scaled = scaled_probability(history) > 0;
                const double log_total = is_scaled ? 0 : filter_in_logs(history);
                for (int64_t copy = 0; copy < copies[history]; copy++, members += length) {
                    if (is_scaled) draw_path(history, uniform, members, result);
                    else if (log_total > -INFINITY) draw_path_in_logs(history, log_total, uniform, members, result);
                }
            }
            result += members - all_members;
        }
    }

    void draw_path(int64_t history, Uniform& __restrict uniform, const int64_t* members, State* __restrict result) const {
        const int64_t n = states(), first = starts[history], last = starts[history + 1] - first - 1;
        const double one = 1;
        int64_t state = result[members[last]] = pick(filtered + last * n, &one, 0, uniform());
        for (int64_t t = last - 1; t >= 0; t--) {
            const double *now = filtered + t * n, *move = transition + transition_at[first + t + 1];
            const double u = uniform();
            if (FIXED == 2) {  // a pick for either next state, since neither then waits for that state
                const int64_t before_0 = pick(now, move, n * transitions, u);
                const int64_t before_1 = pick(now, move + transitions, n * transitions, u);
                state = (state & before_1) | (~state & before_0);
            } else {
                state = pick(now, move + state * transitions, n * transitions, u);
            }
            result[members[t]] = state;
        }
    }

    // A state, with a chance in proportion to its weight times its factor.
    int64_t pick(const double* weights, const double* factors, int64_t stride, double uniform) const {
        double left = 0;
        for (int64_t j = 0; j < states(); j++) left += weights[j] * factors[j * stride];
        left *= uniform;
        int64_t state = 0;
        for (int64_t j = 0; j + 1 < states(); j++) state += (left -= weights[j] * factors[j * stride]) >= 0;
        return state;
    }
};

inline bool has_two_states(void** arrays) { return ((int64_t*) arrays[4])[1] == 2; }

}  // namespace chains

// The result is batches x histories.
extern "C" void forward(void** arrays) {
    double* result = (double*) arrays[8];
    if (chains::has_two_states(arrays)) chains::Filter<2>(arrays).forward(result);
    else chains::Filter<0>(arrays).forward(result);
}

extern "C" void forward_pullback(void** arrays) {
    double *gradient = (double*) arrays[9], *of_emission = (double*) arrays[10], *of_transition = (double*) arrays[11];
    if (chains::has_two_states(arrays)) chains::Filter<2>(arrays).backward(gradient, of_emission, of_transition);
    else chains::Filter<0>(arrays).backward(gradient, of_emission, of_transition);
}

#ifndef Py_PYTHON_H  // a compiled density never draws
//   8 copies    how many groups have each history
//   9 members   for each history, group and step in turn, its place in the result
//  10 seeds     one for each batch
extern "C" void sample_paths(void** arrays) {
    int64_t *copies = (int64_t*) arrays[8], *members = (int64_t*) arrays[9];
    int64_t* seeds = (int64_t*) arrays[10];
    chains::State* result = (chains::State*) arrays[11];
    if (chains::has_two_states(arrays)) chains::Filter<2>(arrays).sample(copies, members, seeds, result);
    else chains::Filter<0>(arrays).sample(copies, members, seeds, result);
}
#endif
#endif
