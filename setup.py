"""Builds the package. Metadata, dependencies and tool settings are in pyproject.toml."""

from setuptools import find_namespace_packages, setup

setup(
    package_dir={"": "src"},
    packages=find_namespace_packages("src", include=["rulesight", "rulesight.*"]),
    package_data={
        "": ["py.typed", "*.lark", "*.pl", "*.jinja", "*.css", "*.js", "*.json", "*.safetensors"]
    },
)
