"""A journal over HTTP. `python -m ufo_fast.service --help` starts one; see docs/server.md."""

try:
    from ufo_fast.service.app import create_app
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"the service needs {error.name}: pip install 'ufo-fast[service]'", name=error.name
    ) from error

__all__ = ["create_app"]
