"""Sentence embeddings from a pretrained model, with the same bits in any batch on any machine."""

import hashlib
from typing import Any

import torch
from transformers import AutoModel, AutoTokenizer

import samebits.torch

NAME = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = [
    "The auditor ran the model again.",
    "A second run of the model was made for the audit, on another machine.",
    "Plums ripen in August.",
]


def embed(model: Any, tokenizer: Any, sentences: list[str]) -> Any:
    """The mean of each sentence's tokens, scaled to length 1."""
    batch = tokenizer(sentences, padding=True, return_tensors="pt")
    is_token = batch["attention_mask"].unsqueeze(-1)
    totals = (model(**batch).last_hidden_state * is_token).sum(1)
    return torch.nn.functional.normalize(totals / is_token.sum(1))


def main() -> None:
    with samebits.torch.reproducible(), torch.no_grad():
        tokenizer = AutoTokenizer.from_pretrained(NAME)
        model = AutoModel.from_pretrained(NAME, dtype=torch.float32)
        model.compile(backend="samebits", dynamic=True)
        together = embed(model, tokenizer, SENTENCES)
        alone = torch.cat([embed(model, tokenizer, [sentence]) for sentence in SENTENCES])
        for sentence, likeness in zip(SENTENCES, together @ together[0], strict=True):
            print(f"{likeness:5.2f}  {sentence}")
    print(f"the same alone as in a batch: {torch.equal(alone, together)}")
    print(f"fingerprint {hashlib.sha256(together.numpy().tobytes()).hexdigest()[:16]}")


if __name__ == "__main__":
    main()
