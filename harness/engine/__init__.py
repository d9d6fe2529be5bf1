"""Makes the calls: one lane per provider, with limits, retries and the budget."""
