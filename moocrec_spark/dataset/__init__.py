"""The checked tables as the models see them: the catalogue, histories, counts, eligibility and splits."""
