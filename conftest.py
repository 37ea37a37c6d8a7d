"""Keep pytest from loading a module of the library twice."""

import importlib


def pytest_collect_file(file_path, parent):
    # To collect a module's examples, pytest imports its package and then runs the module, even if
    # the package has just done so. The tests would then patch a copy that the library never calls.
    package = file_path.parent
    if (package / "__init__.py").exists() and package.is_relative_to(parent.config.rootpath):
        importlib.import_module(".".join(package.relative_to(parent.config.rootpath).parts))
