"""What no line may cross: the gutters between columns, and the rules that writing keeps to."""

import numpy as np

from hmmocr.segmentation.filters import highest, lowest, mean
from hmmocr.segmentation.profiles import CELL, PITCH_CELLS, Profiles
from hmmocr.segmentation.sheet import PITCH

BAND = PITCH // 4  # rows that are judged together
BANDS_A_LINE = PITCH // BAND
# Gaps between words line up by chance, so a shorter gutter must be wider and cleaner.
# Each kind has its height and its width in lines, the least writing beside it, and the most in it as a share of that.
GUTTERS = (4, 1.5, 0.5, 0.04), (9, 0.9, 0.45, 0.06), (16, 0.6, 0.45, 0.3), (16, 0.3, 0.4, 0.06)
WIDEST_GUTTER = 5 * PITCH_CELLS
HEADING_CONTRAST = 0.6  # writing as strong as this runs across a gutter
# Likewise a rule's darkness (ink has 255), its length in lines, and the most writing that may cross it.
RULES = (120, 2, 0.35), (50, 4, 0.1)
RULE_SIDE, RULE_REACH = 5, 10 * PITCH  # the cells beside a rule, and the rows along it, that are looked at


def find_barriers(profiles: Profiles, rules: np.ndarray) -> np.ndarray:
    """Boolean [rows, cells]."""
    n_rows = len(profiles.contrast)
    written = highest(mean(profiles.contrast, 1, 1), PITCH // 2, 0)[::BAND].clip(0, 1)
    is_gutter = np.zeros(written.shape, bool)
    for n_lines, width, density, share in GUTTERS:
        reach = n_lines * BANDS_A_LINE // 2
        tall = mean(np.pad(written, ((reach, reach), (WIDEST_GUTTER, WIDEST_GUTTER))), reach)[reach:-reach]
        beside = highest(mean(tall, PITCH_CELLS // 2, 1), WIDEST_GUTTER // 2, 1)
        flanks = np.minimum(
            beside[:, WIDEST_GUTTER // 2 : -WIDEST_GUTTER * 3 // 2],
            beside[:, WIDEST_GUTTER * 3 // 2 : -WIDEST_GUTTER // 2],
        )
        within = mean(tall, max(0, round(width * PITCH_CELLS / 2 - 1.5)), 1)[:, WIDEST_GUTTER:-WIDEST_GUTTER]
        is_gutter |= highest((flanks > density) & (within < share * flanks), reach, 0)
    is_heading = highest(mean(profiles.contrast, PITCH_CELLS // 2, 1), PITCH // 3, 0) > HEADING_CONTRAST
    return (is_gutter.repeat(BAND, 0)[:n_rows] & ~is_heading) | _column_rules(profiles, rules)


def _column_rules(profiles: Profiles, rules: np.ndarray) -> np.ndarray:
    """Writing runs across the rules of squared paper, and stops at those of a table."""
    padded = np.pad(rules, ((0, 0), (0, -rules.shape[1] % CELL)))
    darkness = np.maximum.reduce([padded[:, start::CELL] for start in range(CELL)])
    is_barrier = np.zeros(darkness.shape, bool)
    if not (darkness > RULES[-1][0]).any():
        return is_barrier
    writing = np.pad(profiles.contrast.clip(0), ((0, 0), (RULE_SIDE, RULE_SIDE)))
    sides, n_cells = mean(writing, RULE_SIDE // 2, 1), darkness.shape[1]
    at = np.minimum(writing[:, RULE_SIDE - 1 :][:, :n_cells], writing[:, RULE_SIDE + 1 :][:, :n_cells])
    beside = np.maximum(sides[:, :n_cells], sides[:, 2 * RULE_SIDE :])
    for least_darkness, n_lines, share in RULES:
        on_rule = highest(
            lowest(highest(darkness > least_darkness, 1, 1), n_lines * PITCH // 2, 0), n_lines * PITCH // 2, 0
        )
        crossing, written = (mean(own * on_rule, RULE_REACH) for own in (at, beside))
        is_barrier |= on_rule & (darkness > least_darkness) & (crossing <= share * written + 1e-4)
    return is_barrier
