from tests.classifier.conftest import corpus_files, model_path, trained  # noqa: F401
