"""For tools that look for this file. The metadata is in pyproject.toml, and colcon builds with CMakeLists.txt."""

from setuptools import setup

setup()
