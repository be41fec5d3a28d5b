"""Everything that happens before a model goes live: reading tables, fitting, reporting."""
