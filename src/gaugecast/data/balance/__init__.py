"""A reservoir's water balance: how it is found in a record, and what models see of a planned release."""
