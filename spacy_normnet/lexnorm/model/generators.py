from ..generators.built_in import candidate_generators  # noqa: F401
