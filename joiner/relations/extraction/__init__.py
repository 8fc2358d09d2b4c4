"""Relation extraction from sentences, helped by a run's embeddings.

`fitting` makes an extractor, from `distant_supervision` or `labelled_sentences`, and `extractor`
opens one. Text is read by `reading`, becomes pairs of mentions in `contexts` and `features`, is
scored by `sentence_model`, and is summed for each fact by `pooling`. `expectations` then says what
the graph makes of each fact.
"""
