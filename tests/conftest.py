pytest_plugins = ["audio_ecs.testing.fixtures"]
