"""Trains a small convolutional network in PyTorch, to the same weights on any machine."""

import hashlib
from typing import Any

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import samebits.torch


def stripes(count: int) -> tuple[Any, Any]:
    """Noisy images of waves that run across, down or along a diagonal, and which of those."""
    labels = torch.randint(3, (count,))
    directions = torch.tensor([[1.0, 0.0], [0.0, 1.0], [0.7, 0.7]])[labels]
    pixels = torch.cartesian_prod(torch.arange(12.0), torch.arange(12.0))
    waves = torch.sin(directions @ pixels.T + 6.28 * torch.rand(count, 1))
    return (waves + torch.randn_like(waves)).view(count, 1, 12, 12), labels


def train() -> Any:
    torch.manual_seed(0)
    batches = DataLoader(TensorDataset(*stripes(512)), batch_size=32, shuffle=True)
    model = nn.Sequential(
        nn.Conv2d(1, 8, 5, padding=2),
        nn.BatchNorm2d(8),
        nn.ReLU(),
        nn.MaxPool2d(3),
        nn.Flatten(),
        nn.Dropout(0.2),
        nn.Linear(128, 3),
    )
    optimiser = torch.optim.AdamW(model.parameters(), lr=0.01)
    for epoch in range(1, 4):
        for images, labels in batches:
            optimiser.zero_grad()
            loss = nn.functional.cross_entropy(model(images), labels)
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
        print(f"epoch {epoch}, loss {loss:.4f}")
    images, labels = stripes(1000)
    print(f"accuracy {(model.eval()(images).argmax(1) == labels).float().mean():.3f}")
    return model


def main() -> None:
    with samebits.torch.reproducible():
        model = train()
    weights = b"".join(tensor.numpy().tobytes() for tensor in model.state_dict().values())
    print(f"fingerprint {hashlib.sha256(weights).hexdigest()[:16]}")


if __name__ == "__main__":
    main()
