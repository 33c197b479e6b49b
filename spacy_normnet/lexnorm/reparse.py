from .pipe_standard import pipe_standard  # noqa: F401
