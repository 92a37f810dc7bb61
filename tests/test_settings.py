import math

import pytest

from hmmocr.errors import UsageError
from hmmocr.settings import Settings, chosen_settings


def settings_from(config=None, **chosen):
    return Settings(**chosen_settings(config, **chosen))


def test_options_override_the_file_which_overrides_the_defaults(tmp_path):
    (tmp_path / "s.toml").write_text('\ufefflm-order = 3\nmixtures = 4\nskip_cost = inf\nnormalize = ["size"]\n')
    settings = settings_from(tmp_path / "s.toml", mixtures=8, lm_order=None)
    assert (settings.lm_order, settings.mixtures, settings.skip_cost, settings.normalize) == (3, 8, math.inf, ("size",))


def test_some_defaults_follow_the_emissions():
    assert settings_from(emissions="gmm").skip_cost > settings_from().skip_cost


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ({"lm_order": 13}, "from 0 to 12"),
        ({"states": 2.5}, "whole number"),
        ({"states": True}, "whole number"),
        ({"beam": math.nan}, "beam must be"),
        ({"mixture": 2}, "Did you mean mixtures"),
        ({"lengths": "long"}, "bakis, fixed, quantile"),
        ({"normalize": "size,skew"}, "'skew'"),
    ],
)
def test_a_wrong_setting_is_named(chosen, message):
    with pytest.raises(UsageError, match=message):
        settings_from(**chosen)
