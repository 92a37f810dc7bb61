// The steps of steps.py. Sums over a channel use `n_lanes` threads, a multiple of the channels, so that each
// thread meets one channel only and neighbours read neighbouring numbers.

KERNEL unfold(const float* __restrict__ x, float* __restrict__ patches, int size, int n_columns, int n_rows,
              int n_channels, int columns, int rows, int column_stride, int row_stride, int dilation) {
    const unsigned run = rows * n_channels, out_rows = n_rows / row_stride, out_columns = n_columns / column_stride;
    FOR_EACH(index, size) {
        const unsigned runs = index / run, patch = runs / columns, place = patch / out_rows;
        const int source = int(place % out_columns) * column_stride + (int(runs % columns) - (columns - 1) / 2) * dilation;
        const int down = (int(patch % out_rows) * row_stride - (rows - 1) / 2) * n_channels + int(index % run);
        const bool inside = 0 <= source && source < n_columns && 0 <= down && down < n_rows * n_channels;
        patches[index] = inside ? x[(place / out_columns * n_columns + source) * n_rows * n_channels + down] : 0.0f;
    }
}

// Each input pulls from the patches that saw it, so no two threads write one sum.
KERNEL fold(const float* __restrict__ patches, float* __restrict__ x, int size, int n_columns, int n_rows,
            int n_channels, int columns, int rows, int column_stride, int row_stride, int dilation) {
    const int out_rows = n_rows / row_stride, out_columns = n_columns / column_stride;
    FOR_EACH(index, size) {
        const int cell = index / n_channels, place = cell / n_rows, line = place / n_columns;
        const int down = cell % n_rows + (rows - 1) / 2;
        float sum = 0;
        for (int tap = 0; tap < columns; tap++) {
            const int across = place % n_columns - (tap - (columns - 1) / 2) * dilation, column = across / column_stride;
            if (across < 0 || across % column_stride || column >= out_columns) continue;
            for (int row = down / row_stride, part = down % row_stride; row >= 0 && part < rows; row--, part += row_stride)
                if (row < out_rows) {
                    const int patch = (line * out_columns + column) * out_rows + row;
                    sum += patches[((patch * columns + tap) * rows + part) * n_channels + index % n_channels];
                }
        }
        x[index] += sum;
    }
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
