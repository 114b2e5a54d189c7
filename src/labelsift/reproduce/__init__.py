"""The tables and figures of the MeDe and NTS papers, each by name and at three scales.

Nothing is imported here, so that listing them does not load torch.
"""
