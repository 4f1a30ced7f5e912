"""Models of the transformers library: tiny random ones, and pretrained ones if they download."""

import copy
import runpy
from contextlib import nullcontext

import pytest
import torch
import transformers
from transformers import AutoModel, AutoModelForCausalLM

import samebits as sb
from engine import PLACES, assert_same_bits, compiled, in_mode, without_arithmetic
from samebits.torch import reproducible
from support import ROOT

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
WORDS = {"vocab_size": 300, "bos_token_id": 1, "eos_token_id": 2}
TINY = {
    "bert": transformers.BertConfig(**SIZES, **WORDS, intermediate_size=64),
    "gpt2": transformers.GPT2Config(**SIZES, **WORDS),
    "llama": transformers.LlamaConfig(
        **SIZES, **WORDS, intermediate_size=64, num_key_value_heads=2
    ),
    "mixtral": transformers.MixtralConfig(
        **SIZES, **WORDS, intermediate_size=64, num_key_value_heads=2
    ),
    "resnet": transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1], layer_type="basic"
    ),
    "vit": transformers.ViTConfig(**SIZES, intermediate_size=64, image_size=64),
}
ENCODERS = ["bert", MINILM]
DECODERS = ["gpt2", "llama", "mixtral", "distilbert/distilgpt2"]
OF_IMAGES = ["resnet", "vit", "microsoft/resnet-18"]


def load(name):
    kind = AutoModelForCausalLM if name in DECODERS else AutoModel
    with reproducible():
        if name in TINY:
            return kind.from_config(TINY[name]).eval()
        try:
            return kind.from_pretrained(name, dtype=torch.float32)
        except OSError:
            pytest.skip(f"{name} could not be downloaded")


def batch_for(name, rows=3):
    if name in OF_IMAGES:
        return {"pixel_values": torch.randn(rows, 3, 64, 64)}
    tokens = torch.randint(3, 300, (rows, 20))
    return {
        "input_ids": tokens,
        "attention_mask": (torch.arange(20) < 20 - 4 * torch.arange(rows)[:, None]).long(),
    }


def assert_near(ours, theirs):
    torch.testing.assert_close(ours, theirs, rtol=0, atol=3e-5 * theirs.abs().max().item())


@pytest.mark.parametrize("name", [*ENCODERS, *DECODERS, *OF_IMAGES])
@torch.no_grad()
def test_inference_agrees_with_eager_pytorch_and_has_one_result(name):
    model, batch = load(name), batch_for(name)
    function = compiled(model, fullgraph=True)
    ours = function(**batch)[0]
    assert_near(ours, model(**batch)[0])
    assert_same_bits(in_mode(model)(**batch)[0], ours)
    for place in PLACES if name in TINY else PLACES[1:]:
        # The experts' products go through the mode, which a profile does not tell from PyTorch.
        with sb.using(**place), nullcontext() if name == "mixtral" else without_arithmetic():
            again = function(**batch)[0]
        assert_same_bits(again, ours)

    row = {key: x[2:] if name in OF_IMAGES else x[2:, :12] for key, x in batch.items()}
    alone = in_mode(model)(**row)[0]
    assert_same_bits(alone, ours[2:, : alone.shape[1]])


@pytest.mark.parametrize("name", ["bert", "llama"])
@torch.no_grad()
def test_padding_past_a_leaf_changes_no_bit(name):
    model, tokens = load(name), torch.randint(3, 300, (2, 400))
    mask = (torch.arange(400) < torch.tensor([[260], [400]])).long()
    with reproducible():
        assert_same_bits(model(tokens, mask)[0][:1, :260], model(tokens[:1, :260])[0])


@pytest.mark.parametrize("name", DECODERS)
def test_logits_are_the_same_with_the_cache_without_it_and_after_left_padding(name):
    model, prompt = load(name), torch.randint(3, 300, (1, 7))
    options = {"max_new_tokens": 6, "min_new_tokens": 6, "do_sample": False, "pad_token_id": 0}
    options |= {"output_logits": True, "return_dict_in_generate": True}

    def logits(tokens, **more):
        mask = (tokens > 0).long()
        return torch.stack(model.generate(tokens, attention_mask=mask, **options, **more).logits)[
            :, 0
        ]

    theirs = logits(prompt)
    padded = torch.cat([torch.nn.functional.pad(prompt, (5, 0)), torch.randint(3, 300, (1, 12))])
    with reproducible():
        ours = logits(prompt)
        assert_same_bits(logits(prompt, use_cache=False), ours)
        assert_same_bits(logits(padded), ours)
    assert_near(ours, theirs)
    if name == "gpt2":
        model.forward = compiled(model.forward)
        assert_same_bits(logits(prompt), ours)


def test_sampling_follows_the_seed():
    model, prompt = load("llama"), torch.randint(3, 300, (2, 4))
    texts = []
    for seed, place in zip((1, 1, 2), PLACES, strict=True):
        torch.manual_seed(seed)
        with reproducible(), sb.using(**place):
            texts.append(
                model.generate(prompt, max_new_tokens=8, do_sample=True, top_p=0.9).tolist()
            )
    assert texts[0] == texts[1] != texts[2]


@pytest.mark.parametrize("name", [*ENCODERS, *DECODERS, *OF_IMAGES])
def test_fine_tuning(name):
    start, batch = load(name), batch_for(name)
    target = torch.randn_like(start(**batch)[0])

    def gradient(model, function):
        model.zero_grad()
        (function(**batch)[0] * target).mean().backward()
        return torch.cat(
            [(0 * x if x.grad is None else x.grad).flatten() for x in model.parameters()]
        )

    def tuned(place):
        torch.manual_seed(1)
        model = copy.deepcopy(start).train()
        optimiser = torch.optim.AdamW(model.parameters(), 1e-4)
        with reproducible(), sb.using(**place):
            for _ in range(2):
                gradient(model, model)
                optimiser.step()
        return model.eval()

    theirs = gradient(start, start)
    assert_near(in_mode(gradient)(start, start), theirs)
    model = tuned({})
    assert (model(**batch)[0] * target).mean() < (start(**batch)[0] * target).mean()
    if name in TINY:
        assert_near(gradient(start, compiled(start)), theirs)
        assert_same_bits(tuned(PLACES[0]).state_dict(), model.state_dict())


def test_the_embeddings_example(capsys):
    load(MINILM)
    torch.compiler.reset()
    runpy.run_path(str(ROOT / "examples/embeddings.py"))["main"]()
    *likenesses, sameness, fingerprint = capsys.readouterr().out.splitlines()
    same, near, far = (float(line.split()[0]) for line in likenesses)
    assert same == 1
    assert near > far + 0.4
    assert sameness.endswith("True")
    assert (
        f"| `examples/embeddings.py` | `{fingerprint.split()[-1]}` |"
        in (ROOT / "docs/pytorch.md").read_text()
    )
