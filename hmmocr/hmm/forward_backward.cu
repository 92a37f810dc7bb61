// The twin of trellis.forward_backward for a GPU: one block a line, and a thread for each few states.
// The graphs of a batch lie end to end, and state and arc numbers count within each graph.

__device__ inline double log_add(double a, double b) {
    const double high = fmax(a, b), low = fmin(a, b);
    return low > high - 30.0 ? high + log1pf(expf((float)(low - high))) : high;
}

extern "C" __global__ void forward_backward(
    const int* graph_of_line, const int* graph_first_state, const int* graph_first_arc,
    const int* first_out, const int* target, const double* out_weight,  // a graph has n_states + 1 of first_*
    const int* first_in, const int* source, const double* in_weight,
    const int* column, const double* initial, const double* ending,
    const float* scores, const int n_frames, const int n_columns, const int max_states,
    double* alpha, double* posterior, float* occupancy, double* totals)
{
    const int line = blockIdx.x, graph = graph_of_line[line];
    const int state0 = graph_first_state[graph], n_states = graph_first_state[graph + 1] - state0;
    const int arc0 = graph_first_arc[graph];
    const double never = log(0.0);
    first_out += state0 + graph; target += arc0; out_weight += arc0;
    first_in += state0 + graph; source += arc0; in_weight += arc0;
    column += state0; initial += state0; ending += state0;
    scores += (long long)line * n_frames * n_columns;
    occupancy += (long long)line * n_frames * n_columns;
    alpha += (long long)line * n_frames * max_states;
    posterior += (long long)line * 2 * max_states;

    for (int frame = 0; frame < n_frames; frame++) {
        for (int state = threadIdx.x; state < n_states; state += blockDim.x) {
            double sum = frame ? never : initial[state];
            for (int arc = first_in[state]; frame && arc < first_in[state + 1]; arc++)
                sum = log_add(sum, alpha[(frame - 1) * max_states + source[arc]] + in_weight[arc]);
            alpha[frame * max_states + state] = sum + scores[frame * n_columns + column[state]];
        }
        __syncthreads();
    }
    if (threadIdx.x == 0) {
        double sum = never;
        for (int state = 0; state < n_states; state++)
            sum = log_add(sum, alpha[(n_frames - 1) * max_states + state] + ending[state]);
        totals[line] = sum;
    }
    __syncthreads();
    const double total = totals[line];
    if (!(total > never)) return;

    for (int frame = n_frames - 1; frame >= 0; frame--) {
        double* now = posterior + (frame & 1) * max_states;
        const double* after = posterior + (~frame & 1) * max_states;
        for (int state = threadIdx.x; state < n_states; state += blockDim.x) {
            const double here = alpha[frame * max_states + state];
            double share = frame == n_frames - 1 ? expf((float)(here + ending[state] - total)) : 0.0;
            for (int arc = first_out[state]; frame < n_frames - 1 && arc < first_out[state + 1]; arc++) {
                const int next = target[arc];
                if (after[next] > 1e-13) {
                    const double arrived =
                        alpha[(frame + 1) * max_states + next] - scores[(frame + 1) * n_columns + column[next]];
                    share += after[next] * expf((float)(here + out_weight[arc] - arrived));
                }
            }
            now[state] = share;
            if (share > 1e-13) atomicAdd(occupancy + frame * n_columns + column[state], (float)share);
        }
        __syncthreads();
    }
}
