"""The part of `--encoder` in a training run: load its model, and encode the entities' texts."""

from joiner.base import progress
from joiner.base.errors import JoinerError
from joiner.store.dataset import Dataset
from joiner.store.run import PretrainedModel, Run
from joiner.text.encoded_texts import TextVectors, encode_folder, entity_texts
from joiner.text.pretrained import SentenceEncoder, full_name


class Encoding:
    def __init__(self, name: str, dataset: Dataset, earlier: Run | None) -> None:
        """An update that names its earlier run's model keeps that revision, and those vectors."""
        self._name, self._dataset = name and full_name(name), dataset
        model = earlier.manifest.pretrained if earlier else None
        self._earlier = earlier if model and model.name == self._name else None
        self._revision = model.revision if model and self._earlier else None
        self._encoder: SentenceEncoder | None = None

    def load(self) -> SentenceEncoder | None:
        if self._name and not self._encoder:
            if not any(entity_texts(self._dataset)):
                raise JoinerError(
                    f"--encoder reads entities' names and descriptions, and {self._dataset.path} "
                    "has none.\nPreprocess with --names or --descriptions, or leave it out."
                )
            self._encoder = SentenceEncoder(self._name, self._revision)
        return self._encoder

    def encode(self, threads: int) -> tuple[PretrainedModel | None, TextVectors | None]:
        if not (encoder := self.load()):
            return None, None
        earlier = TextVectors.of(self._earlier) if self._earlier else None
        progress.note(f"Encoding with {self._name}, revision {encoder.identity.revision[:12]}")
        stored = encode_folder(self._dataset, encoder, earlier.stored if earlier else None, threads)
        return encoder.identity, TextVectors(stored, self._dataset.sizes.entities, lambda: encoder)
