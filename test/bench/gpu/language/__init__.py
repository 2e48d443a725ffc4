"""The kernels of language models, beside PyTorch and torch.compile."""
