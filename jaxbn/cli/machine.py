"""The device, and JAX's settings for a command's own process."""

import argparse
import os


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        metavar="D",
        help="cpu, gpu, gpu:N, or several for one run: gpu:0,1 or gpu:all (default: a GPU if any)",
    )


def configure_jax(device: str | None) -> None:
    if device == "cpu":
        os.environ["JAX_PLATFORMS"] = "cpu"
