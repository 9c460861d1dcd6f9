"""Seeded random play. To explore further, run `PYTHONPATH=tests python -m kit.random_play FIRST LAST`."""

import pytest
from kit import random_play, scene_game


@pytest.fixture(scope="module")
def assets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("random")
    random_play.write_assets(folder)
    return folder


@pytest.mark.parametrize("seed", range(30))
def test_random_calls_keep_every_promise(seed, assets):
    random_play.play(seed, assets)


def test_a_damaged_scene_plays_safely_or_is_refused():
    scene = random_play.rich_scene()
    with random_play.in_spare_world(), scene_game.new_game(8000) as audio:
        for seed in range(80):
            random_play.load_damaged(seed, scene, audio)
