"""The five jobs. Forestry lives here."""
