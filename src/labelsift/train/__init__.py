"""Train on noisy labels, choose by noisy validation, and store the model.

Nothing is imported here: `predict` must start without scikit-learn.
"""
