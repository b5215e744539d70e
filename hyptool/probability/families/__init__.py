"""One module for each `dist` of a spec, in a fixed order: formula, parameters, support, evaluation."""
