"""Relation extraction from sentences, helped by a run's embeddings.

`fitting` makes an extractor, from `distant_supervision` or `labelled_sentences`, and `extractor`
opens one. Text is read by `reading`, becomes pairs of mentions in `contexts` and `features`, is
scored by `sentence_model`, summed for each fact by `pooling`, and joins the graph in `mixing`.
"""
