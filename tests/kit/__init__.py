"""What the tests share: signals and files to play, measures, a private sound server and random games."""
