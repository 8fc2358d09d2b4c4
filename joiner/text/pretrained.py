"""Load a pretrained model that the user has named. Only this module imports PyTorch."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import numpy as np
import xxhash

from joiner.base import progress
from joiner.base.arrays import Reals, Vectors
from joiner.base.errors import JoinerError
from joiner.base.machine import usable_cpus
from joiner.base.threads import blocks, thread_map
from joiner.store.run import PretrainedModel

MOST_TOKENS = 128  # of an encoded text. The rest of a description costs more than it adds.
BATCH = 32  # texts
CHUNK = 2_048  # texts between reports of progress
MOST_PAIR_TOKENS = 256  # of a premise and its hypothesis together
PAIR_BATCH = 32


def full_name(name: str) -> str:
    """Return a folder's absolute path, or a hub's name as it is."""
    return str(folder.resolve()) if (folder := Path(name).expanduser()).is_dir() else name


def load_model(
    kind: Literal["SentenceTransformer", "CrossEncoder"], name: str, revision: str | None = None
) -> tuple[Any, PretrainedModel]:
    """Load a folder, or else a hub's model at `revision`. No code that comes with it is run."""
    is_folder = Path(name := full_name(name)).is_dir()
    if not is_folder and (name.startswith((".", "/", "~")) or name.count("/") > 1):
        raise JoinerError(f"There is no folder of a model at {name}.")
    try:
        import sentence_transformers
        import torch
        import transformers
    except ImportError as error:
        raise JoinerError(
            f"The model {name} needs sentence-transformers and PyTorch.\n"
            "Install joiner with its extra `models`, or run: pip install sentence-transformers"
        ) from error

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    progress.advance(f"Loading {name}")
    try:
        model = getattr(sentence_transformers, kind)(
            name,
            revision=None if is_folder else revision,
            device="cpu",
            trust_remote_code=False,
            model_kwargs={"dtype": torch.float32},  # Weights in float16 would draw a warning.
        )
    except Exception as error:  # The hub, the tokeniser and the weights each have their own errors.
        cause = " ".join(str(error).split()).partition(". ")[0].rstrip(".")[:200]
        raise JoinerError(
            f"Cannot load the model {name}: {cause}.\n"
            "Check the spelling of its name on the hub, or give its folder. "
            "A model with code of its own is not run."
        ) from error
    found = _digest(model) if is_folder else _commit(name, revision)
    if revision not in (None, found):
        raise JoinerError(
            f"The model {name} is not the one that this run was trained with.\n"
            "Restore that one, or train again without --init."
        )
    # Where the processor multiplies in bfloat16, that is several times as fast.
    is_native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return model.to(torch.bfloat16 if is_native else torch.float32), PretrainedModel(name, found)


def _commit(name: str, revision: str | None) -> str:
    """The hub's cache keeps a model's files in a folder that is named after their commit."""
    from huggingface_hub import try_to_load_from_cache

    paths = (
        try_to_load_from_cache(repository, file, revision=revision)
        for repository in (name, f"sentence-transformers/{name}", f"cross-encoder/{name}")
        for file in ("modules.json", "config.json")
    )
    return next(Path(path).parent.name for path in paths if isinstance(path, str))


def _digest(model: Any) -> str:
    """A folder has no commit, so its revision is a hash of its weights."""
    digest = xxhash.xxh3_128()
    for weights in model.state_dict().values():
        digest.update(weights.float().contiguous().numpy())
    return digest.hexdigest()


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    """PyTorch's number of threads is global, so a caller's own choice is put back."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(threads or usable_cpus())
    try:
        yield
    finally:
        torch.set_num_threads(before)


class SentenceEncoder:
    def __init__(self, name: str, revision: str | None = None) -> None:
        self._model, self.identity = load_model("SentenceTransformer", name, revision)
        self._model.max_seq_length = min(self._model.max_seq_length, MOST_TOKENS)
        self.dim: int = self._model.get_embedding_dimension()

    def encode(self, texts: Sequence[str], threads: int | None = None) -> Iterator[Vectors]:
        """Yield blocks of vectors. Texts that are sorted by length need the least padding."""
        threads = threads or usable_cpus()
        for chunk in blocks(len(texts), CHUNK):
            if len(texts) > CHUNK:
                progress.advance("Encoding", chunk.start, len(texts), "texts")
            some = np.array([text[: 20 * MOST_TOKENS] for text in texts[chunk]], object)
            order = np.argsort(self._token_counts(some.tolist()), kind="stable")
            batches = [some[order[block]].tolist() for block in blocks(len(some), BATCH)]
            # A batch for each thread is faster than all the threads on one batch.
            with using_threads(max(threads // len(batches), 1)):
                vectors = np.concatenate([*thread_map(self._encode_batch, batches, threads)])
            yield vectors[np.argsort(order)]

    def _token_counts(self, texts: list[str]) -> list[int]:
        """A model with no attention mask pads nothing, so the order does not matter to it."""
        mask = self._model.preprocess(texts).get("attention_mask")
        return [0] * len(texts) if mask is None else list(mask.sum(axis=1).tolist())

    def _encode_batch(self, texts: list[str]) -> Vectors:
        vectors = self._model.encode(texts, batch_size=BATCH, show_progress_bar=False)
        return np.asarray(vectors, np.float32)


class EntailmentModel:
    def __init__(self, name: str) -> None:
        loaded, _ = load_model("CrossEncoder", name)
        self._network, self._tokeniser = loaded.model, loaded.tokenizer
        self._most_tokens = min(loaded.max_seq_length, MOST_PAIR_TOKENS)
        labels = [label for _, label in sorted(loaded.config.id2label.items())]
        self._entails = np.array([label.lower().startswith("entail") for label in labels])
        if self._entails.sum() != 1 or self._entails.all():
            raise JoinerError(
                f"The model {name} has no label for entailment, so it cannot check facts.\n"
                "Give --reader an NLI model, such as cross-encoder/nli-deberta-v3-xsmall."
            )

    def read(self, pairs: Sequence[tuple[str, str]]) -> tuple[Reals, Vectors]:
        """Return the log-odds that each premise entails its hypothesis, and the hidden states."""
        # Pairs of similar length need the least padding.
        order = np.argsort([len(first) + len(second) for first, second in pairs], kind="stable")
        parts = []
        with using_threads(None):
            for first in range(0, len(pairs), PAIR_BATCH):
                progress.advance("Checking", first, len(pairs), "facts")
                parts.append(self._read([pairs[row] for row in order[first : first + PAIR_BATCH]]))
        logits, states = (np.concatenate(x)[np.argsort(order)] for x in zip(*parts, strict=True))
        others = np.logaddexp.reduce(logits[:, ~self._entails], axis=1)
        return (logits[:, self._entails.argmax()] - others).astype(np.float64), states

    def _read(self, pairs: list[tuple[str, str]]) -> tuple[Vectors, Vectors]:
        """A pair's states are the means over its hypothesis, at the last layer and an earlier one.

        The last layer is specialised for the three labels. The earlier one keeps more of the sense.
        """
        import torch

        tokens = self._tokeniser(
            *map(list, zip(*pairs, strict=True)),
            padding=True,
            truncation=True,
            max_length=self._most_tokens,
            return_tensors="pt",
        )
        is_second = [[x == 1 for x in tokens.sequence_ids(row)] for row in range(len(pairs))]
        shares = torch.nn.functional.normalize(torch.tensor(is_second).float(), p=1)[:, None]
        with torch.inference_mode():
            output = self._network(**tokens, output_hidden_states=True)
        layers = output.get("hidden_states") or output["decoder_hidden_states"]
        means = [shares @ layers[x].float() for x in (2 * len(layers) // 3, -1)]
        return output.logits.float().numpy(), torch.cat(means, 2)[:, 0].numpy()
