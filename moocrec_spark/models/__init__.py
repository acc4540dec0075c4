"""Every model, baseline and signal. `contract.py` says what they have in common, and `registry.py` names them."""
