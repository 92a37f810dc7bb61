// The twin of trellis.forward_backward for a GPU: one block a line, and a thread for each few states.
// It multiplies probabilities, since a state with a hundred arcs would wait for as many logarithms. Each frame is
// scaled by a power of two, and a state is lost only some 550 nats under the best.

#define SHARED_STATES 2048
#define TINY 1e-240
#define NOTHING (-4000)

// The sum over one state's arcs that stay within the span.
__device__ inline double gather(const int* __restrict__ first_arc, const int* __restrict__ other,
                                const double* __restrict__ weight, const double* values, int state, int start,
                                int n_states) {
    const int end = first_arc[start + state + 1];
    double sum = 0;
    #pragma unroll 8
    for (int arc = first_arc[start + state]; arc < end; arc++) {
        const unsigned at = other[arc] - start;
        sum += values[at < n_states ? at : state] * weight[arc] * (at < n_states);
    }
    return sum;
}

KERNEL forward_backward(
    const int* spans, const int* first_out, const int* target, const double* out_weight,
    const int* first_in, const int* source, const double* in_weight,
    const int* column, const double* initial, const double* ending,
    const float* scores, int n_frames, int n_columns, int max_states,
    double* alpha, double* gains, double* spare, float* occupancy, double* totals)
{
    __shared__ double near[2 * SHARED_STATES], total;
    __shared__ int peaks[3];  // the exponents of the last frame, of this one, and of the next
    const long long line = blockIdx.x;
    const int* span = spans + 4 * line;
    const int start = span[0], starts_before = span[1] - start, ends_from = span[2] - start, n_states = span[3] - start;
    if (n_states > max_states) return;
    column += start, initial += start, ending += start;
    scores += line * n_frames * n_columns, occupancy += line * n_frames * n_columns;
    alpha += line * n_frames * max_states, gains += line * n_frames * max_states;
    double* now = n_states <= SHARED_STATES ? near : spare + line * 2 * max_states;
    double *other = now + n_states, *swapped;
    if (threadIdx.x == 0) peaks[2] = 0, peaks[0] = NOTHING;
    __syncthreads();

    int exponents = 0;
    for (int frame = 0; frame < n_frames; frame++) {
        const int exponent = peaks[(frame + 2) % 3];
        if (exponent == NOTHING) return;
        if (threadIdx.x == 0) peaks[(frame + 1) % 3] = NOTHING;
        exponents += exponent;
        for (int state = threadIdx.x; state < n_states; state += blockDim.x) {
            const float score = scores[frame * n_columns + column[state]];
            double value = frame ? gather(first_in, source, in_weight, other, state, start, n_states)
                                 : initial[state] * (state < starts_before);
            const double gain = exp(score - exponent * 0.6931471805599453);
            value = value * gain > TINY ? value * gain : 0;
            now[state] = alpha[frame * max_states + state] = value, gains[frame * max_states + state] = gain;
            if (value > 0) atomicMax(peaks + frame % 3, ilogb(value));
        }
        swapped = now, now = other, other = swapped;
        __syncthreads();
    }
    if (threadIdx.x == 0) {
        double sum = 0;
        for (int state = ends_from; state < n_states; state++) sum += other[state] * ending[state];
        total = sum, totals[line] = log(sum) + exponents * 0.6931471805599453;
    }
    __syncthreads();
    if (!(total > 0)) return;

    for (int frame = n_frames - 1; frame >= 0; frame--) {
        for (int state = threadIdx.x; state < n_states; state += blockDim.x) {
            const double here = alpha[frame * max_states + state], gain = gains[frame * max_states + state];
            const double beta = frame < n_frames - 1 ? gather(first_out, target, out_weight, other, state, start, n_states)
                                                     : ending[state] * (state >= ends_from) / total;
            const bool counts = here * beta > 1e-13;
            now[state] = counts ? beta * gain : 0;
            if (counts) atomicAdd(occupancy + frame * n_columns + column[state], float(here * beta));
        }
        swapped = now, now = other, other = swapped;
        __syncthreads();
    }
}
