"""Voices, buses and the render loop. Nothing here knows of esper."""
