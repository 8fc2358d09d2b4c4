"""Relation extraction from sentences, helped by a run's embeddings.

`fitting` makes an extractor, from `distant_supervision` or `labelled_sentences`, and `extractor`
opens one. A text is read by `passages`, becomes pairs of mentions in `contexts` and `features`, is
scored by `sentence_model`, and is summed for each fact by `pooling`. `quotations` traces a fact to
its sentences, and `expectations` says what the graph makes of it. In `entailment`, a pretrained
model checks the likeliest facts.
"""
