from corpus.models.corpora import Corpus, Upload
from corpus.models.texts import Document, Segment

__all__ = ["Corpus", "Document", "Segment", "Upload"]
