"""The signals of the blend, one file for each family. `models/registry.py` names them."""
