"""ROC curves and their areas."""
