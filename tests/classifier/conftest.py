import pytest

from classifier.dataset_reader import read_dataset
from classifier.model_file import write_model
from classifier.training import train_model
from tests.factories.classifier_corpora import write_corpus


@pytest.fixture(scope="session")
def corpus_files(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="session")
def trained(corpus_files):
    return train_model(read_dataset(*corpus_files))


@pytest.fixture(scope="session")
def model_path(trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "feelings.model"
    write_model(trained.model, path)
    return path
