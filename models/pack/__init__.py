"""Fetches, converts and checks the model packs. Used at build time only; see docs/models.md."""
