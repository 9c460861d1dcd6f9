"""How does it fit into pyglet? Its clock drives the world, and a ball is heard wherever it bounces."""

import esper
import pyglet

from audio_ecs import AudioListener, AudioSystem, SideView, Transform

WIDTH, HEIGHT, RADIUS = 640, 360, 16


class Bouncing(esper.Processor):
    def __init__(self, audio: AudioSystem, ball: pyglet.shapes.Circle) -> None:
        self.audio, self.ball, self.climb = audio, ball, 0.0

    def process(self, dt: float) -> None:
        ball, dt = self.ball, min(dt, 0.05)  # a slow frame mustn't skip a bounce
        self.climb -= 2400 * dt
        ball.position = ball.x + 220 * dt, max(RADIUS, ball.y + self.climb * dt)
        if ball.y == RADIUS:
            self.climb = 700
            self.audio.play("beep", at=ball.position, pitch=0.5)
        if ball.x > WIDTH:
            pyglet.app.exit()


with AudioSystem(space=SideView((WIDTH, HEIGHT), y_up=True)) as audio:
    audio.wait_until_ready()
    window = pyglet.window.Window(WIDTH, HEIGHT, "audio_ecs with pyglet")
    ball = pyglet.shapes.Circle(0, 120, RADIUS, color=(250, 180, 60))

    def draw() -> None:
        window.clear()
        ball.draw()

    window.push_handlers(on_draw=draw)
    esper.create_entity(Transform((WIDTH / 2, HEIGHT / 2)), AudioListener())
    esper.add_processor(Bouncing(audio, ball))
    esper.add_processor(audio, priority=-100)
    pyglet.clock.schedule_interval(esper.process, 1 / 60)
    pyglet.app.run()
