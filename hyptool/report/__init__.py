"""Results for people and for scripts: tables, JSON, derivations and plots."""
