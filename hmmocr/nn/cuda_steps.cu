// The steps of steps.py. Sums over a channel use `n_lanes` threads, a multiple of the channels, so that each
// thread meets one channel only and neighbours read neighbouring numbers.

// Moving patches is bound by working out indices, so a thread moves four channels at once where it can.
struct alignas(16) Four {
    float a, b, c, d;
    __device__ void operator+=(Four other) { a += other.a, b += other.b, c += other.c, d += other.d; }
};

struct Window { int columns, rows, column_stride, row_stride, dilation; };

template <class Value>
__device__ void unfold_values(const Value* x, Value* patches, int size, int n_columns, int n_rows, int depth, Window w) {
    const unsigned run = w.rows * depth, out_rows = n_rows / w.row_stride, out_columns = n_columns / w.column_stride;
    FOR_EACH(index, size) {
        const unsigned runs = index / run, patch = runs / w.columns, place = patch / out_rows;
        const int tap = int(runs % w.columns) - (w.columns - 1) / 2;
        const int source = int(place % out_columns) * w.column_stride + tap * w.dilation;
        const int down = (int(patch % out_rows) * w.row_stride - (w.rows - 1) / 2) * depth + int(index % run);
        const bool inside = 0 <= source && source < n_columns && 0 <= down && down < n_rows * depth;
        patches[index] = inside ? x[(place / out_columns * n_columns + source) * n_rows * depth + down] : Value{};
    }
}

// Each input pulls from the patches that saw it, so no two threads write one sum.
template <class Value>
__device__ void fold_values(const Value* patches, Value* x, int size, int n_columns, int n_rows, int depth, Window w) {
    const int out_rows = n_rows / w.row_stride, out_columns = n_columns / w.column_stride;
    FOR_EACH(index, size) {
        const int cell = index / depth, place = cell / n_rows, down = cell % n_rows + (w.rows - 1) / 2;
        Value sum = x[index];
        for (int tap = 0; tap < w.columns; tap++) {
            const int across = place % n_columns - (tap - (w.columns - 1) / 2) * w.dilation;
            if (across < 0 || across % w.column_stride || across >= n_columns) continue;
            const int first = (place / n_columns * out_columns + across / w.column_stride) * out_rows;
            int row = down / w.row_stride;
            for (int part = down % w.row_stride; row >= 0 && part < w.rows; row--, part += w.row_stride)
                if (row < out_rows)
                    sum += patches[(((first + row) * w.columns + tap) * w.rows + part) * depth + index % depth];
        }
        x[index] = sum;
    }
}

KERNEL move_patches(float* x, float* patches, int back, int width, int size, int n_columns, int n_rows, int depth,
                    int columns, int rows, int column_stride, int row_stride, int dilation) {
    const Window window = {columns, rows, column_stride, row_stride, dilation};
    if (back && width == 4) fold_values((Four*)patches, (Four*)x, size, n_columns, n_rows, depth, window);
    else if (back) fold_values(patches, x, size, n_columns, n_rows, depth, window);
    else if (width == 4) unfold_values((Four*)x, (Four*)patches, size, n_columns, n_rows, depth, window);
    else unfold_values(x, patches, size, n_columns, n_rows, depth, window);
}

KERNEL moments(const float* __restrict__ z, float* means, int size, int n_channels, int n_lanes) {
    FOR_EACH(lane, n_lanes) {
        float sum = 0, squares = 0;
        #pragma unroll 8
        for (int index = lane; index < size; index += n_lanes) sum += z[index], squares += z[index] * z[index];
        atomicAdd(means + lane % n_channels, sum / (size / n_channels));
        atomicAdd(means + n_channels + lane % n_channels, squares / (size / n_channels));
    }
}

KERNEL activate(const float* z, const float* scale, const float* shift, const float* keep, const float* residual,
                float* out, int size, int n_channels) {
    FOR_EACH(index, size) {
        float value = z[index] * scale[index % n_channels] + shift[index % n_channels];
        value = value < 0 ? 0 : value;  // a NaN must come through, so that training can notice it
        out[index] = (keep ? value * keep[index] : value) + (residual ? residual[index] : 0);
    }
}

KERNEL deactivate(const float* __restrict__ d_out, const float* __restrict__ z, const float* scale, const float* shift,
                  const float* __restrict__ keep, float* __restrict__ d_normed, float* sums, int size, int n_channels,
                  int n_lanes) {
    FOR_EACH(lane, n_lanes) {
        const int channel = lane % n_channels;
        const float own_scale = scale[channel], own_shift = shift[channel];
        float plain = 0, weighted = 0;
        #pragma unroll 8
        for (int index = lane; index < size; index += n_lanes) {
            const float passed = d_out[index] * (keep ? keep[index] : 1);
            const float value = z[index] * own_scale + own_shift > 0 ? passed : 0;
            d_normed[index] = value, plain += value, weighted += value * z[index];
        }
        atomicAdd(sums + channel, plain);
        atomicAdd(sums + n_channels + channel, weighted);
    }
}

KERNEL mix(float* d, const float* z, const float* d_factor, const float* z_factor, const float* constant, int size,
           int n_channels) {
    FOR_EACH(index, size) {
        const int channel = index % n_channels;
        d[index] = d[index] * d_factor[channel] + z[index] * z_factor[channel] + constant[channel];
    }
}

KERNEL section(const float* values, const long long* start, float* out, int size) {
    FOR_EACH(index, size) out[index] = values[*start + index];
}

KERNEL adamw(float* weights, const float* gradient, float* mean, float* square, const float* rates, int size) {
    const float gradient_scale = rates[0], beta1 = rates[1], beta2 = rates[2];
    const float step_size = rates[3], epsilon = rates[4], shrink = rates[5];
    FOR_EACH(index, size) {
        const float scaled = gradient[index] * gradient_scale;
        mean[index] += (1 - beta1) * (scaled - mean[index]);
        square[index] += (1 - beta2) * (scaled * scaled - square[index]);
        weights[index] = weights[index] * shrink - step_size * mean[index] / (sqrtf(square[index]) + epsilon);
    }
}
