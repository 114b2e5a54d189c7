"""PyTorch: networks, losses, selectors, loops and the methods that are built from them.

Nothing is imported here, so that listing the methods does not load torch.
"""
