"""Decoders in the form of Llama: their source, their references, and their benchmark."""
