"""From a transaction to numbers: fields, categories, card history and merchant risk."""
