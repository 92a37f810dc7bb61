// The twin of distortion.py's kernel, with a thread for each pixel.

__device__ inline float between(float first, float second, float share) { return first * (1 - share) + second * share; }

__device__ inline float on_grid(const float* corner, int grid_columns, float across, float down) {
    return between(
        between(corner[0], corner[1], across), between(corner[grid_columns], corner[grid_columns + 1], across), down);
}

KERNEL distort(const unsigned char* ink, const long long* start, const float* grid_x, const float* grid_y,
               const float* weight, const float* shade, float* out, int size, int ink_columns, int n_columns,
               int height, int cell, int grid_rows, int grid_columns) {
    FOR_EACH(index, size) {
        const int row = index % height, place = index / height, column = place % n_columns, line = place / n_columns;
        const int corner = (line * grid_rows + row / cell) * grid_columns + column / cell;
        const float across = float(column % cell) / cell, down = float(row % cell) / cell;
        const float x = on_grid(grid_x + corner, grid_columns, across, down);
        const float y = on_grid(grid_y + corner, grid_columns, across, down);
        const long long left = (long long)floorf(x) + start[line];
        float value = 0;
        if (0 <= left && left < ink_columns - 1 && 0 <= y && y < height - 1) {
            const unsigned char *upper = ink + (long long)y * ink_columns + left, *lower = upper + ink_columns;
            const float dx = x - floorf(x);
            value = between(between(upper[0], upper[1], dx), between(lower[0], lower[1], dx), y - floorf(y)) / 255;
        }
        out[index] = fminf(fmaxf(value + weight[place] * value * (1 - value), 0.0f), 1.0f) * shade[place];
    }
}
