"""The teacher: a pretrained transformer, fine-tuned on labelled tweets."""

import html
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import emoji
import numpy as np
import torch
import transformers

from ..errors import SkipstreamError
from ..labels import LABELS
from ..text.batch import pack
from ..text.characters import HANDLE, LINK
from ..text.scanner import scan

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_MAX_TOKENS = 80
_TRAINING_BATCH = 64
_LABELLING_BATCH = 1024 if DEVICE == "cuda" else 64

_PLACEHOLDERS = {HANDLE: b"@user", LINK: b"http"}
# Encoders trained on books and news barely know emoji, but they can read their names.
_EMOJI_NAMES = {
    ord(symbol): f" ({entry['en'].strip(':').replace('_', ' ')}) "
    for symbol, entry in emoji.EMOJI_DATA.items()
    if len(symbol) == 1
} | dict.fromkeys([0xFE0F, 0x200D, *range(0x1F3FB, 0x1F400)], "")


def without_markup(texts: Sequence[str]) -> Iterator[str]:
    """Each text, with one placeholder for every handle and another for every link."""
    tokens = scan(pack(list(texts)))
    data, marked = tokens.batch.data.tobytes(), np.flatnonzero(np.isin(tokens.kinds, list(_PLACEHOLDERS)))
    for text, own in enumerate(np.split(marked, marked.searchsorted(tokens.offsets[1:-1]))):
        parts: list[bytes] = []
        position = tokens.batch.starts[text]
        for token in own:
            parts += data[position : tokens.spans[token, 0]], _PLACEHOLDERS[tokens.kinds[token]]
            position = tokens.spans[token, 1]
        yield b"".join([*parts, data[position : tokens.batch.ends[text]]]).decode()


def _readable(text: str) -> str:
    text = html.unescape(text)
    return " " + " ".join((text if text.isascii() else text.translate(_EMOJI_NAMES)).split())


def _fast_arithmetic() -> Any:
    return torch.autocast(DEVICE, torch.bfloat16, enabled=DEVICE == "cuda")


class Teacher:
    def __init__(self, encoder: str, seed: int = 0) -> None:
        """`encoder` is a model's name on Hugging Face, or a folder."""
        torch.manual_seed(seed)
        transformers.logging.set_verbosity_error()
        try:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
            load = transformers.AutoModelForSequenceClassification.from_pretrained
            self._model = load(encoder, num_labels=len(LABELS)).float().to(DEVICE).eval()
        except (OSError, ValueError) as error:
            raise SkipstreamError(
                f"cannot load the encoder {encoder}: {str(error).splitlines()[0]}"
            ) from error

    def fine_tune(self, texts: Sequence[str], labels: np.ndarray, epochs: int, rate: float) -> None:
        """AdamW with warm-up and linear decay, on a class-balanced loss."""
        targets = torch.as_tensor(labels, device=DEVICE)
        balance = len(labels) / len(LABELS) / targets.bincount(minlength=len(LABELS)).clamp(min=1)
        batches = [
            batch for _ in range(epochs) for batch in torch.randperm(len(texts)).split(_TRAINING_BATCH)
        ]
        optimiser = torch.optim.AdamW(self._model.parameters(), rate, fused=True)
        schedule = transformers.get_linear_schedule_with_warmup(optimiser, len(batches) // 10, len(batches))
        self._model.train()
        for batch in batches:
            with _fast_arithmetic():
                logits = self._model(**self._encode([texts[index] for index in batch])).logits
            torch.nn.functional.cross_entropy(logits.float(), targets[batch], balance).backward()
            torch.nn.utils.clip_grad_norm_(self._model.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
        self._model.eval()

    @torch.inference_mode()
    def logits(self, texts: Sequence[str]) -> np.ndarray:
        logits = torch.empty(len(texts), len(LABELS), device=DEVICE)
        with _fast_arithmetic():
            for places, inputs in self._batches(texts):
                logits[places] = self._model(**inputs).logits.float()
        return logits.cpu().numpy()

    @torch.inference_mode()
    def word_vectors(self, words: Sequence[str]) -> np.ndarray:
        """What the encoder makes of each word alone: the mean of its pieces, on the way in and out."""
        vectors = torch.empty(len(words), 2 * self._model.config.hidden_size, device=DEVICE)
        with _fast_arithmetic():
            for places, inputs in self._batches(words):
                states = self._model(**inputs, output_hidden_states=True).hidden_states
                mask = inputs["attention_mask"][..., None]
                vectors[places] = (torch.cat((states[0], states[-1]), -1).float() * mask).sum(1) / mask.sum(1)
        return vectors.cpu().numpy()

    def save(self, folder: Path) -> None:
        self._model.save_pretrained(folder)
        self._tokenizer.save_pretrained(folder)

    def _encode(self, texts: Sequence[str]) -> dict[str, torch.Tensor]:
        readable = [_readable(text) for text in without_markup(texts)]
        encoded = self._tokenizer(readable, padding=True, truncation=True, max_length=_MAX_TOKENS)
        return {name: torch.as_tensor(np.array(values), device=DEVICE) for name, values in encoded.items()}

    def _batches(self, texts: Sequence[str]) -> Iterator[tuple[torch.Tensor, dict[str, torch.Tensor]]]:
        """Each batch has texts of about one length, so that little of a batch is padding."""
        lengths = [len(text) + 15 * (not text.isascii()) for text in texts]
        for places in torch.as_tensor(np.argsort(lengths)).split(_LABELLING_BATCH):
            yield places, self._encode([texts[place] for place in places.tolist()])
