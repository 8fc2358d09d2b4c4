"""gensim's way from text to a vocabulary with phrases."""

import time
from pathlib import Path

from joiner.base.files import read_lines
from scripts.command import Figures


def gensim_vocabulary(files: list[Path]) -> Figures:
    """The tokens are held in memory, which spares gensim a second tokenising."""
    from gensim.models import Word2Vec
    from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phrases
    from gensim.utils import tokenize

    start = time.perf_counter()
    lines = (line for file in files for _, line in read_lines(file))
    prose = (line for line in lines if line and not line.startswith(("<doc ", "</doc>")))
    sentences = [list(tokenize(line, lowercase=True)) for line in prose]
    tokenised = time.perf_counter()
    phrases = Phrases(sentences, connector_words=ENGLISH_CONNECTOR_WORDS)
    counted = time.perf_counter()
    model = Word2Vec(min_count=5, vector_size=1)  # so that no time goes on filling vectors
    model.build_vocab(phrases.freeze()[sentences])
    end = time.perf_counter()
    steps = {"tokenise": tokenised - start, "phrases": counted - tokenised, "vocab": end - counted}
    return {"seconds": end - start, "steps": steps, "words": len(model.wv)}
