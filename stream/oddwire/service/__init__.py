"""The live service: poll, decode, score, publish, commit; and recall and metrics beside it."""
