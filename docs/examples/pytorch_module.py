"""Compiles a PyTorch module, and compares its results. It needs torch and onnxscript."""

import torch
from torch import nn

import mtlc

network = nn.Sequential(
    nn.Conv2d(3, 8, kernel_size=3, padding=1),
    nn.BatchNorm2d(8),
    nn.ReLU(),
    nn.MaxPool2d(2),
    nn.Flatten(),
    nn.Linear(8 * 8 * 8, 10),
    nn.Softmax(dim=1),
).eval()

module = mtlc.compile(network, torch.rand(2, 3, 16, 16), dynamic_shapes=({0: "batch"},))
print(module)

images = torch.rand(5, 3, 16, 16)
classes = torch.from_dlpack(module(images))
torch.testing.assert_close(classes, network(images))
print("the results match")
