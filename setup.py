"""Builds the package. Metadata, dependencies and tool settings are in pyproject.toml."""

from setuptools import find_packages, setup

setup(
    package_dir={"": "src"},
    packages=find_packages("src"),
    package_data={
        "rulesight": [
            "py.typed",
            "**/*.lark",
            "**/*.pl",
            "**/*.jinja",
            "**/*.css",
            "**/*.js",
            "**/*.json",
            "**/*.yaml",
            "**/*.safetensors",
        ]
    },
)
