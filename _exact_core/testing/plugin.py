"""The pytest plugin. Every run of pytest loads it, so it imports the kit only inside a fixture."""

from __future__ import annotations

import importlib
from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add the options of the oracles."""
    group = parser.getgroup("symmte", "exact answers from symmte and credal_exact")
    where = "the folder that keeps exact answers (default: one in pytest's cache)"
    group.addoption("--oracle-cache", metavar="FOLDER", help=where)
    group.addoption("--no-oracle-cache", action="store_true", help="compute every answer anew")
    group.addoption("--oracle-timeout", type=float, metavar="SECONDS", help="for each exact answer")
    parser.addini("oracle_cache", where)


def _oracle(package: str, config: pytest.Config) -> object:
    kit = importlib.import_module(f"{package}.testing")
    return kit.Oracle(cache=_cache_folder(config), timeout=config.getoption("oracle_timeout"))


def _cache_folder(config: pytest.Config) -> Path | None:
    if config.getoption("no_oracle_cache"):
        return None
    if folder := config.getoption("oracle_cache"):
        return config.invocation_params.dir / str(folder)
    if folder := config.getini("oracle_cache"):
        return config.rootpath / str(folder)
    try:
        return config.cache.mkdir("symmte-oracle")
    except (AttributeError, OSError):  # pytest's cache is turned off, or cannot be written
        return None


@pytest.fixture(scope="session")
def symmte_oracle(pytestconfig: pytest.Config) -> object:
    """A `symmte.testing.Oracle` that keeps its exact answers on disk."""
    return _oracle("symmte", pytestconfig)


@pytest.fixture(scope="session")
def credal_oracle(pytestconfig: pytest.Config) -> object:
    """A `credal_exact.testing.Oracle` that keeps its exact answers on disk."""
    return _oracle("credal_exact", pytestconfig)
