"""Draws made-up drives: JPEG frames of a road by day or by night, some with a car ahead."""

import csv
import random
from pathlib import Path

from PIL import Image, ImageDraw

SIDE = 96


def frame(rng: random.Random, night: bool, car: bool) -> Image.Image:
    light = rng.uniform(0.1, 0.3) if night else rng.uniform(0.7, 1)

    def lit(*colour: int) -> tuple[int, ...]:
        return tuple(round(value * light) for value in colour)

    image = Image.new("RGB", (SIDE, SIDE), lit(120, 170, 250))
    draw, horizon, middle = ImageDraw.Draw(image), rng.randint(36, 48), rng.randint(40, 56)
    draw.rectangle((0, horizon, SIDE, SIDE), lit(70, 140, 60))
    draw.polygon([(middle - 4, horizon), (middle + 4, horizon), (SIDE, SIDE), (0, SIDE)], lit(110, 110, 110))
    draw.line((middle, horizon, SIDE // 2, SIDE), lit(250, 250, 250))
    if car:
        left, top = middle + rng.randint(-20, 0), horizon + rng.randint(6, 24)
        draw.rectangle((left, top, left + 22, top + 16), lit(*rng.choices(range(256), k=3)))
        for lamp in (left + 1, left + 16):
            draw.rectangle((lamp, top + 8, lamp + 5, top + 12), (255, 30, 30))
    return image


def drive(folder: Path, number: int, frames: int = 80) -> None:
    """Its second half is at night. Each drive has a road of its own, with a frame every 500 m."""
    rng = random.Random(number)
    (folder / "front").mkdir(parents=True)
    with (folder / "frames.csv").open("w", newline="") as text:
        table = csv.writer(text)
        table.writerow(["drive", "time_ns", "latitude", "longitude", "car_ahead", "image"])
        for count in range(frames):
            car, image = rng.random() < 0.5, f"front/{count:04}.jpg"
            frame(rng, count >= frames // 2, car).save(folder / image)
            time_ns = (1_800_000_000 + number * 86_400 + count * 30) * 10**9
            table.writerow([number, time_ns, f"{48 + count * 0.0045:.5f}", f"{11 + number / 10:.5f}", int(car), image])


def scenes(folder: Path, count: int = 40) -> None:
    """The folders day and night, from which the scorer learns."""
    rng = random.Random(-1)
    for name in ("day", "night"):
        (folder / name).mkdir(parents=True)
        for number in range(count):
            frame(rng, name == "night", rng.random() < 0.5).save(folder / name / f"{number:04}.jpg")
